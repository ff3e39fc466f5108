package gitops

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/google/renameio/v2"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/render"
	"github.com/pacer-lb/pacer/internal/terminal"
)

// Export writes a file for each service that lacks one or whose settings differ. out gets a line
// for each file that changed or whose service vanished, and notes the rest.
func (d *Folder) Export(state *State, prune bool, out, notes *terminal.Printer) error {
	switch {
	case prune && state.Stale:
		return errors.New("pacer cannot read Marathon now, so --prune cannot tell which services have vanished")
	case prune && len(state.services) == 0:
		return errors.New("found no service at all, so --prune would remove every file; if that is right, delete them yourself")
	}
	var errs []error
	unchanged := 0
	for _, s := range state.sorted() {
		for _, problem := range s.problems {
			notes.Line("warning: %s (%s): %s", s.name, s.app, problem)
		}
		f := d.files[s.name]
		switch {
		case s.settings == nil:
			notes.Line("warning: %s (%s) is not exported, as its labels give no usable settings", s.name, s.app)
		case f != nil && equality.Semantic.DeepEqual(f.object, *s.file(f)):
			unchanged++
		case f != nil && !f.exported && s.handWritten:
			notes.Line("note: %s:%d is not applied yet; see pacer diff", f.path, f.line)
		case f != nil && !f.exported && equality.Semantic.DeepEqual(f.object.Spec.Declared, s.settings):
			errs = append(errs, fmt.Errorf("%s:%d does not have the spec.kubernetes that is in force, and export did not write that file; edit it, or apply it", f.path, f.line))
		case f != nil && !f.exported:
			errs = append(errs, fmt.Errorf("%s:%d differs from the labels, but export did not write that file; edit it, or take %s out of it", f.path, f.line, s.name))
		default:
			errs = append(errs, d.write(s, f, out))
		}
		if s.handWritten && s.app != "" && len(s.static) > 0 {
			notes.Line("note: %s has both static members and an app's, so apply its file with --server-side", s.name)
		}
	}
	for _, f := range d.sorted() {
		switch {
		case f.exported && f.handWritten() && state.stored != nil && state.stored[f.object.Name] == nil:
			notes.Line("note: the store lacks the hand-written service of %s; apply that file, or delete it", f.path)
		case f.object.Spec.Kubernetes != nil && state.stored != nil && state.stored[f.object.Name] == nil:
			notes.Line("note: the store lacks the service of %s, which has a Kubernetes side; apply that file, or delete it", f.path)
		case !state.lacks(f):
		case !f.exported:
			out.Line("vanished %s:%d, which export did not write and will not remove", f.path, f.line)
		case !prune:
			out.Line("vanished %s, which --prune removes", f.path)
		default:
			err := os.Remove(f.path)
			if errs = append(errs, err); err == nil {
				out.Line("removed %s", f.path)
			}
		}
	}
	notes.Line("%s, %d of them unchanged.", terminal.Count(len(state.services), "service"), unchanged)
	return errors.Join(errs...)
}

func (d *Folder) write(s *service, f *File, out *terminal.Printer) error {
	path, done := d.pathFor(s.name), "created"
	if f != nil {
		path, done = f.path, "updated"
	} else if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s is in the way of the service %s; move it", path, s.name)
	}
	comment := header + " from a hand-written service.\n"
	if !s.handWritten {
		comment = header + " from the labels of " + terminal.Escape(s.app) + ".\n"
	}
	text, err := toYAML(s.file(f))
	if err == nil {
		err = renameio.WriteFile(path, []byte(comment+text), 0o644)
	}
	if err == nil {
		out.Line("%s %s", done, path)
	}
	return err
}

// file returns the object that the service's file should hold. What people added to f, such as labels, stays.
func (s *service) file(f *File) *v1alpha1.LoadBalancerService {
	obj := &v1alpha1.LoadBalancerService{}
	obj.APIVersion, obj.Kind, obj.Name = v1alpha1.GroupVersion.String(), serviceKind, s.name
	if f != nil {
		obj = f.object.DeepCopy()
	}
	obj.Spec.Declared, obj.Spec.Kubernetes = s.settings, cmp.Or(s.kubernetes, obj.Spec.Kubernetes)
	if s.handWritten {
		obj.Spec.MemberSets = s.static
	}
	return obj
}

func toYAML(obj *v1alpha1.LoadBalancerService) (string, error) {
	var text bytes.Buffer
	err := render.WriteYAML(&text, []v1alpha1.LoadBalancerService{*obj})
	return strings.TrimPrefix(text.String(), "---\n"), err
}
