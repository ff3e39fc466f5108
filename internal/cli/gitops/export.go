package gitops

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/google/renameio/v2"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/cli/render"
	"github.com/pacer-lb/pacer/internal/terminal"
)

// ExportOptions say what Export may take away.
type ExportOptions struct {
	// Prune removes the files of services that have vanished.
	Prune bool
	// Overwrite gives up the hand edits at which Export would stop.
	Overwrite bool
}

// Export writes a file for each service that lacks one or whose settings differ. out gets a line
// for each file that changed or whose service vanished, and notes the rest.
func (d *Folder) Export(state *State, opts ExportOptions, out, notes *terminal.Printer) error {
	switch {
	case opts.Prune && state.Stale:
		return errors.New("pacer cannot read Marathon now, so --prune cannot tell which services have vanished")
	case opts.Prune && len(state.services) == 0:
		return errors.New("found no service at all, so --prune would remove every file; if that is right, delete them yourself")
	}
	var errs []error
	unchanged := 0
	for _, s := range state.sorted() {
		for _, problem := range s.problems {
			notes.Line("warning: %s (%s): %s", s.name, s.app, problem.Message)
		}
		f := d.files[s.name]
		switch {
		case s.settings == nil:
			notes.Line("warning: %s (%s) is not exported, as its labels give no usable settings", s.name, s.app)
		case f == nil:
			errs = append(errs, d.create(s, out))
		case f.exported:
			written, err := f.update(s, opts.Overwrite, out, notes)
			errs = append(errs, err)
			if !written && err == nil {
				unchanged++
			}
		case equality.Semantic.DeepEqual(f.object, *s.file(f)):
			unchanged++
		case s.handWritten:
			notes.Line("note: %s is not applied yet; see pacer diff", f.place())
		case f.object.Spec.Declared.Approves(s.settings):
			errs = append(errs, fmt.Errorf("%s does not have the spec.kubernetes that is in force, "+
				"and export did not write that file; edit it, or apply it", f.place()))
		default:
			errs = append(errs, fmt.Errorf("%s differs from the labels, but export did not write that file; "+
				"edit it, or take %s out of it", f.place(), s.name))
		}
		if s.handWritten && s.app != "" && len(s.static) > 0 {
			notes.Line("note: %s has both static members and an app's, so apply its file with --server-side", s.name)
		}
	}
	for _, f := range d.sorted() {
		unstored := state.stored != nil && state.stored[f.object.Name] == nil
		switch {
		case unstored && f.exported && f.handWritten():
			notes.Line("note: the store lacks the hand-written service of %s; apply that file, or delete it", f.path)
		case unstored && f.object.Spec.Kubernetes != nil:
			notes.Line("note: the store lacks the service of %s, which has a Kubernetes side; apply that file, or delete it", f.path)
		case !state.lacks(f):
		case !f.exported:
			out.Line("vanished %s, which export did not write and will not remove", f.place())
		case !opts.Prune:
			out.Line("vanished %s, which --prune removes", f.path)
		case f.edited() && !opts.Overwrite:
			errs = append(errs, fmt.Errorf("%s was edited by hand, and its service has vanished; delete it, or give --overwrite", f.path))
		default:
			err := os.Remove(f.path)
			errs = append(errs, err)
			if err == nil {
				out.Line("removed %s", f.path)
			}
		}
	}
	notes.Line("%s, %d of them unchanged.", terminal.Count(len(state.services), "service"), unchanged)
	return errors.Join(errs...)
}

func (d *Folder) create(s *service, out *terminal.Printer) error {
	path := d.pathFor(s.name)
	obj := s.file(nil)
	if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s is in the way of the service %s; move it", path, s.name)
	}
	body, err := toYAML(obj)
	if err == nil {
		err = renameio.WriteFile(path, []byte(s.heading(checksumsOf(obj))+"\n"+body), 0o644)
	}
	if err == nil {
		out.Line("created %s", path)
	}
	return err
}

// update brings a file that export wrote up to date.
func (f *File) update(s *service, overwrite bool, out, notes *terminal.Printer) (written bool, err error) {
	obj, sums, err := f.merge(s, overwrite)
	if err != nil {
		return false, err
	}
	if !equality.Semantic.DeepEqual(obj, s.file(f)) {
		notes.Line("note: %s keeps its hand edits; see pacer diff", f.path)
	}
	_, body, _ := strings.Cut(f.text, "\n")
	if !equality.Semantic.DeepEqual(obj, &f.object) {
		body, err = withComments(obj, body)
	} else if sums == f.checksums() {
		return false, nil
	}
	if err == nil {
		err = renameio.WriteFile(f.path, []byte(s.heading(sums)+"\n"+body), 0o644)
	}
	if err != nil {
		return false, fmt.Errorf("%s: %w", f.path, err)
	}
	out.Line("updated %s", f.path)
	return true, nil
}

// podHeader begins the file of a Marathon pod's service.
const podHeader = header + " from the labels of the pod "

func (f *File) ofPod() bool { return strings.HasPrefix(f.text, podHeader) }

func (s *service) heading(sums checksums) string {
	if s.handWritten {
		return header + " from a hand-written service. " + sums.String()
	}
	if s.ofPod {
		return podHeader + terminal.Escape(s.app) + ". " + sums.String()
	}
	return header + " from the labels of " + terminal.Escape(s.app) + ". " + sums.String()
}

// overrides reports whether pacer shift has put another split in place of the one that was applied from f.
func (s *service) overrides(f *File) bool {
	return s.overridden != nil && s.overridden.Equal(f.object.Spec.Kubernetes)
}

// file returns the object that the service's file should hold. What people added to f, such as labels, stays.
func (s *service) file(f *File) *v1alpha1.LoadBalancerService {
	obj := &v1alpha1.LoadBalancerService{}
	obj.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind(serviceKind))
	obj.Name = s.name
	if f != nil {
		obj = f.object.DeepCopy()
	}
	obj.Spec.Declared = s.declared(obj.Spec.Declared)
	known := s.kubernetes != nil || (f != nil && s.overrides(f)) // A shift may have detached it.
	if known && !s.kubernetes.Equal(obj.Spec.Kubernetes) {
		obj.Spec.Kubernetes = s.kubernetes.Exported()
	}
	if s.handWritten {
		obj.Spec.MemberSets = s.static
	}
	return obj
}

// declared returns the settings for a file that has those given. A port that only one side can tell is no change.
func (s *service) declared(inFile *v1alpha1.Settings) *v1alpha1.Settings {
	switch {
	case s.handWritten || inFile == nil:
		return s.settings
	case inFile.Approves(s.settings):
		return inFile
	}
	settings := *s.settings
	settings.AppPort = cmp.Or(settings.AppPort, inFile.AppPort)
	return &settings
}

func toYAML(obj *v1alpha1.LoadBalancerService) (string, error) {
	text, err := render.YAML(obj)
	return string(text), err
}
