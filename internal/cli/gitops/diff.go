package gitops

import (
	"cmp"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

// Kind is a way for a file and a service to differ.
type Kind string

// The kinds of difference.
const (
	New        Kind = "New"
	Changed    Kind = "Changed"
	Vanished   Kind = "Vanished"
	Invalid    Kind = "Invalid"
	NotApplied Kind = "NotApplied"
	Shifted    Kind = "Shifted"
)

// Report is the result of a comparison. It is the JSON form too.
type Report struct {
	// Changes is true if there is any difference.
	Changes     bool         `json:"changes"`
	Differences []Difference `json:"differences"`
	Problems    []Problem    `json:"problems,omitempty"`
}

// Difference is one way in which one service differs.
type Difference struct {
	Service string `json:"service"`
	App     string `json:"app,omitempty"`
	// File is where the service is, or where export would put it.
	File string `json:"file"`
	Kind Kind   `json:"kind"`
	// Diff has unified hunks, from the file to the labels or the shift, or for NotApplied from the store to the file.
	Diff string `json:"diff,omitempty"`
}

// Problem is something wrong with an app's labels.
type Problem struct {
	Service string `json:"service"`
	App     string `json:"app,omitempty"`
	Message string `json:"message"`
}

// Diff compares the files with what the labels ask for and, if the state is a store's, with what is applied.
func (d *Folder) Diff(state *State) (*Report, error) {
	report := &Report{Differences: []Difference{}}
	var errs []error
	add := func(name, path string, kind Kind, before, after *v1alpha1.LoadBalancerService) {
		diff, err := hunks(before, after)
		errs = append(errs, err)
		if diff != "" || kind == Invalid {
			app := cmp.Or(state.services[name], &service{}).app
			report.Differences = append(report.Differences, Difference{Service: name, App: app, File: path, Kind: kind, Diff: diff})
		}
	}
	for _, s := range state.sorted() {
		for _, problem := range s.problems {
			report.Problems = append(report.Problems, Problem{Service: s.name, App: s.app, Message: problem.Message})
		}
		f := d.files[s.name]
		switch {
		case s.settings == nil:
			add(s.name, cmp.Or(f, &File{path: d.pathFor(s.name)}).path, Invalid, nil, nil)
		case f == nil:
			add(s.name, d.pathFor(s.name), New, nil, s.file(nil))
		case !s.handWritten:
			// A split that the file has is the file's to say, so a different one in the store is only not applied.
			next := s.file(f)
			next.Spec.Kubernetes = cmp.Or(f.object.Spec.Kubernetes, next.Spec.Kubernetes)
			add(s.name, f.path, Changed, &f.object, next)
		}
		if f != nil && s.overrides(f) {
			next := f.object.DeepCopy()
			next.Spec.Kubernetes = s.kubernetes.Exported()
			add(s.name, f.path, Shifted, &f.object, next)
		}
	}
	for _, f := range d.sorted() {
		switch name := f.object.Name; {
		case state.lacks(f):
			add(name, f.path, Vanished, &f.object, nil)
		case state.stored != nil && (state.stored[name] != nil || f.object.Spec.State != v1alpha1.StateAbsent):
			add(name, f.path, NotApplied, applied(f, state.stored[name]), &f.object)
		}
	}
	slices.SortStableFunc(report.Differences, func(a, b Difference) int { return strings.Compare(a.Service, b.Service) })
	report.Changes = len(report.Differences) > 0
	return report, errors.Join(errs...)
}

// applied is the file as the store has it. A pause, a split or a member set that the file does not mention is someone else's.
func applied(f *File, stored *v1alpha1.LoadBalancerServiceSpec) *v1alpha1.LoadBalancerService {
	if stored == nil {
		return nil
	}
	obj := f.object.DeepCopy()
	spec := &obj.Spec
	spec.Declared = stored.Declared
	spec.Paused = spec.Paused && stored.Paused
	if spec.Kubernetes != nil && !spec.Kubernetes.Equal(stored.Kubernetes) {
		spec.Kubernetes = stored.Kubernetes
	}
	if spec.State == v1alpha1.StateAbsent {
		spec.State = stored.State
	}
	if f.handWritten() || len(spec.MemberSets) > 0 {
		// The store's order of sets is not the file's to choose.
		place := func(set v1alpha1.MemberSet) int {
			return slices.IndexFunc(f.object.Spec.MemberSets, func(own v1alpha1.MemberSet) bool { return own.Name == set.Name })
		}
		spec.MemberSets = staticSets(stored)
		slices.SortStableFunc(spec.MemberSets, func(a, b v1alpha1.MemberSet) int { return cmp.Compare(place(a), place(b)) })
	}
	return obj
}

// hunks compares the printed forms, so that comments, order and quoting make no difference.
func hunks(before, after *v1alpha1.LoadBalancerService) (string, error) {
	var texts [2]string
	for i, obj := range []*v1alpha1.LoadBalancerService{before, after} {
		if obj != nil {
			var err error
			if texts[i], err = toYAML(obj); err != nil {
				return "", err
			}
		}
	}
	diff, err := udiff.ToUnified("a", "b", texts[0], udiff.Lines(texts[0], texts[1]), udiff.DefaultContextLines)
	return passwordHash.ReplaceAllString(strings.TrimPrefix(diff, "--- a\n+++ b\n"), "$1 (hidden)"), err
}

// passwordHash is hidden because a diff ends up in the logs of CI. Its line still shows as changed.
var passwordHash = regexp.MustCompile(`(?m)^([-+ ] *passwordHash:) .*$`)
