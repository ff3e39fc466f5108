package appfile

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/document"
)

const maxInstances = 3000

var validName = regexp.MustCompile(`^[a-z0-9]([a-z0-9_-]*[a-z0-9])?$`)

func instanceID(service, name string) string {
	return "/" + strings.ReplaceAll(service+"."+name, "_", "--")
}

// instance is one entry of a marathon-CLUSTER.yaml on its way to a Rollout.
type instance struct {
	*parser
	*document.Value
	service string
	ro      v1alpha1.Rollout
	app     object
	errs    []error
}

func (p *parser) instances(doc *document.Value) {
	var err error
	switch {
	case p.Cluster == "":
		err = errors.New("set --apps-cluster to say which of the files named marathon-CLUSTER.yaml to read")
	case path.Dir(p.name) == ".":
		err = errors.New("the file must be in a folder named after its service")
	case doc.Kind != document.Mapping:
		err = errors.New("expected instance names, each with its settings")
	}
	if err != nil {
		p.leaveOut("", Error, doc.Line, err)
		return
	}
	for _, entry := range doc.Items {
		if !strings.HasPrefix(entry.Key, "_") {
			in := instance{parser: p, Value: entry, service: path.Base(path.Dir(p.name))}
			in.read()
		}
	}
}

func (in *instance) fail(at *document.Value, format string, args ...any) {
	in.errs = append(in.errs, &document.Fault{File: at.File, Line: at.Line, Message: fmt.Sprintf(format, args...)})
}

// ok records an error.
func (in *instance) ok(err error) bool {
	if err != nil {
		in.errs = append(in.errs, err)
	}
	return err == nil
}

func (in *instance) read() {
	in.app = object{"id": instanceID(in.service, in.Key)}
	switch {
	case !validName.MatchString(in.service) || !validName.MatchString(in.Key):
		in.fail(in.Value, "the names %.80q and %.80q may have only lower-case letters and digits, with - or _ between them",
			in.service, in.Key)
	case in.Kind != document.Mapping || len(in.Items) == 0:
		in.fail(in.Value, "the instance %s must be a mapping with at least one setting", in.Key)
	default:
		in.classifyKeys()
	}
	if len(in.errs) > 0 {
		in.build(&in.ro, in.app, in.Value, in.errs)
		return
	}
	in.size()
	in.bounce()
	in.drain()
	release, undeployed := in.release()
	in.task(release.image)
	bare := in.bare()
	in.healthCheck(in.smartstack(), usualFailures)
	in.ro.Spec.Fallback = new(usual)
	in.restartToken(release.forceBounce)
	if release.stopped {
		in.ro.Spec.Instances = new(int32(0))
	}
	if len(in.errs) == 0 {
		in.errs = checkSpec(&in.ro, in.Value)
	}
	// An instance that awaits its first image is checked all the same.
	if app, ok := in.build(&in.ro, in.app, in.Value, in.errs); ok && undeployed != nil {
		in.leaveOut(app.ID, Warning, in.Line, undeployed)
	} else if ok {
		app.bare = bare
		in.apps = append(in.apps, app)
	}
}

// classifyKeys takes Marathon's fields as they are, and names the keys that nothing will read.
func (in *instance) classifyKeys() {
	in.joinCommand()
	in.errs = checkFields(in.Value)
	all := plain(in.Value).(object)
	for _, item := range in.Items {
		switch {
		case Fields[item.Key] != "" && (item.Key != "id" || item.Kind != document.Null):
			in.app[item.Key] = all[item.Key]
		case item.Kind == document.Null, settings[item.Key] != "":
		case ignoredKeys[item.Key] != "":
			in.warn(item.Line, "%s is ignored: %s", item.Key, ignoredKeys[item.Key])
		default:
			in.fail(item, "%.80q is neither a field of a Marathon app nor a key of PaaSTA's", item.Key)
		}
	}
}

// joinCommand takes a cmd that is a list of words, as PaaSTA did.
func (in *instance) joinCommand() {
	cmd := in.Get("cmd")
	if cmd == nil || cmd.Kind != document.List || slices.ContainsFunc(cmd.Items, func(v *document.Value) bool { return !v.IsScalar() }) {
		return
	}
	var words []string
	for _, item := range cmd.Items {
		words = append(words, item.Text)
	}
	cmd.Kind, cmd.Text, cmd.Items = document.Text, strings.Join(words, " "), nil
}

// count returns nil for a key that is absent or wrong.
func (in *instance) count(key string, most int32) *int32 {
	if v := in.Get(key); v != nil {
		if n, err := v.Whole(0, most); in.ok(err) {
			return &n
		}
	}
	return nil
}

func (in *instance) size() {
	delete(in.app, "instances")
	spec := &in.ro.Spec
	fixed := in.count("instances", maxInstances)
	least, most := in.count("min_instances", maxInstances), in.count("max_instances", maxInstances)
	switch {
	case most == nil:
		spec.Instances = fixed
		if least != nil {
			in.warn(in.Get("min_instances").Line, "min_instances is ignored without max_instances")
		}
		return
	case least != nil && *least > *most:
		in.fail(in.Get("min_instances"), "min_instances is above max_instances")
	case *most == 0:
		spec.Instances = most
	default:
		spec.Autoscaling = &v1alpha1.Autoscaling{Service: in.service, Instance: in.Key, MinInstances: least, MaxInstances: *most}
	}
	if fixed != nil {
		in.warn(in.Get("instances").Line, "instances is ignored with max_instances")
	}
}

// choice returns the text of a key, or the first of the choices if it is absent.
func (in *instance) choice(v *document.Value, choices ...string) string {
	if v == nil {
		return choices[0]
	}
	for _, choice := range choices {
		if strings.EqualFold(v.Str(), choice) {
			return choice
		}
	}
	last := len(choices) - 1
	in.fail(v, "%s must be %s or %s", v.Key, strings.Join(choices[:last], ", "), choices[last])
	return choices[0]
}
