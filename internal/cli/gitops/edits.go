package gitops

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

// checksums tell a hand edit from a change of labels. They end a file's first line, and sum up what export
// last found. The split has its own, as it changes by itself and is unknown to an export from apps.
type checksums struct{ settings, split string }

var checksumsInHeading = regexp.MustCompile(`^[^\n]* Checksum ([0-9a-f]{8})(?:-([0-9a-f]{8}))?\r?\n`)

func (c checksums) String() string {
	return "Checksum " + strings.TrimSuffix(c.settings+"-"+c.split, "-")
}

func checksumsOf(obj *v1alpha1.LoadBalancerService) checksums {
	sum := func(spec v1alpha1.LoadBalancerServiceSpec) string {
		text, _ := json.Marshal(spec) // It has no type that can fail.
		return fmt.Sprintf("%.4x", sha256.Sum256(text))
	}
	settings := v1alpha1.LoadBalancerServiceSpec{Declared: obj.Spec.Declared}
	if (&File{object: *obj}).handWritten() {
		settings.MemberSets = obj.Spec.MemberSets
	}
	sums := checksums{settings: sum(settings)}
	if side := obj.Spec.Kubernetes; side != nil {
		sums.split = sum(v1alpha1.LoadBalancerServiceSpec{Kubernetes: side.Exported()})
	}
	return sums
}

// checksums are empty if the file has none.
func (f *File) checksums() checksums {
	if found := checksumsInHeading.FindStringSubmatch(f.text); found != nil {
		return checksums{settings: found[1], split: found[2]}
	}
	return checksums{}
}

// edited reports whether the file is known to differ from what export last found.
func (f *File) edited() bool {
	last := f.checksums()
	return last.settings != "" && last != checksumsOf(&f.object)
}

// merge returns what an exported file should hold, and its checksums. A part that only a person
// has changed stays. It is an error if the service has changed in the same part.
func (f *File) merge(s *service, overwrite bool) (*v1alpha1.LoadBalancerService, checksums, error) {
	obj := s.file(f)
	last := f.checksums()
	own, found := checksumsOf(&f.object), checksumsOf(obj)
	clash := false
	switch {
	case own.settings == last.settings, own.settings == found.settings:
	case found.settings == last.settings:
		obj.Spec.Declared, obj.Spec.MemberSets = f.object.Spec.Declared, f.object.Spec.MemberSets
	default:
		clash = true
	}
	switch {
	case s.overrides(f): // The file's split was applied, and the shift came later.
	case s.kubernetes == nil:
		found.split = last.split
	case own.split == last.split, own.split == found.split:
	case found.split == last.split:
		obj.Spec.Kubernetes = f.object.Spec.Kubernetes
	default:
		clash = true
	}
	switch {
	case !clash || overwrite:
		return obj, found, nil
	case last.settings == "":
		return nil, last, fmt.Errorf("%s differs from its service, and has no checksum to rule out a hand edit; "+
			"see pacer diff, and give --overwrite to replace it", f.path)
	}
	return nil, last, fmt.Errorf("%s was edited by hand, and its service has changed too; "+
		"see pacer diff, give --overwrite, and make the edit again", f.path)
}
