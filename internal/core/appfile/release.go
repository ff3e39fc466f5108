package appfile

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/document"
)

const (
	deploymentsFile = "deployments.json"
	secretsFolder   = "secrets"
	sharedService   = "_shared"
)

// release is what deployments.json says of an instance.
type release struct {
	image, forceBounce string
	stopped            bool
}

// open returns a file of the tree, or nil if there is none. A YAML file that has always been empty counts as none.
func (p *parser) open(name string) (*document.Value, error) {
	f := p.use(name)
	if doc := p.opened[name]; f == nil || doc != nil {
		return doc, nil
	}
	docs, err := f.decode()
	if f.Err == nil && document.IsYAML(name) && errors.Is(err, document.ErrEmpty) {
		return nil, nil
	}
	if cause, ok := errors.AsType[*document.Fault](err); ok && cause != errBeingWritten {
		err = &document.Fault{File: name, Line: cause.Line, Message: cause.Message}
	}
	if err != nil {
		return nil, err
	}
	p.opened[name] = docs[0]
	return docs[0], nil
}

// release looks the instance up in deployments.json. undeployed says that it needs an image and has none yet.
func (in *instance) release() (r release, undeployed error) {
	name := path.Join(path.Dir(in.name), deploymentsFile)
	doc, err := in.open(name)
	branch := in.Cluster + "." + in.Key
	names := strings.NewReplacer("{cluster}", in.Cluster, "{instance}", in.Key, "{service}", in.service)
	group := cmp.Or(names.Replace(in.Get("deploy_group").Str()), branch)
	var deployment, control *document.Value
	switch v1, v2 := doc.Get("v1"), doc.Get("v2"); {
	case !in.ok(err), doc == nil:
	case v2 != nil:
		deployment, control = v2.Get("deployments", group), v2.Get("controls", in.service+":"+branch)
	case v1 != nil:
		for _, key := range []string{"paasta-" + branch, branch, "paasta-" + group, group} {
			deployment = cmp.Or(deployment, v1.Get(in.service+":"+key))
		}
		control = deployment
	default:
		in.fail(doc, `expected an object with "v2" or "v1"`)
	}

	state := control.Get("desired_state")
	r.stopped = state.Str() == "stop"
	if state != nil && !r.stopped && state.Str() != "start" {
		in.fail(state, "desired_state must be start or stop")
	}
	r.forceBounce = control.Get("force_bounce").Str()
	hasCommand := cmp.Or(in.Get("cmd"), in.Get("args")) != nil
	switch image := deployment.Get("docker_image").Str(); {
	case image != "":
		r.image = image
		if in.Registry != "" && !hasRegistry(image) {
			r.image = strings.TrimSuffix(in.Registry, "/") + "/" + image
		}
		metav1.SetMetaDataAnnotation(&in.ro.ObjectMeta, v1alpha1.DeployGroupAnnotation, group)
	case deployment != nil:
		in.fail(deployment, "%.80q has no docker_image", deployment.Key)
	case in.Get("deploy_group") == nil && (in.Get("container", "docker", "image") != nil || doc == nil && hasCommand):
		// It brings its own image, or runs with none.
	default:
		r.image = "undeployed"
		undeployed = fmt.Errorf("%s is not deployed: %s has no image for the deploy group %.80q", in.Key, name, group)
	}
	return r, undeployed
}

// hasRegistry follows Docker's rule for the first part of an image's name.
func hasRegistry(image string) bool {
	host, _, found := strings.Cut(image, "/")
	return found && (strings.ContainsAny(host, ".:") || host == "localhost")
}

var secretReference = regexp.MustCompile(`^(SHARED_)?SECRET\(([A-Za-z0-9_-]+)\)$`)

// restartToken digests what must replace the tasks though it is not in the app.
func (in *instance) restartToken(forceBounce string) {
	var parts []string
	if forceBounce != "" {
		parts = append(parts, "force_bounce="+forceBounce)
	}
	for _, variable := range cmp.Or(in.Get("env"), &document.Value{}).Items {
		match := secretReference.FindStringSubmatch(variable.Str())
		if match == nil {
			continue
		}
		folder := path.Dir(in.name)
		if match[1] != "" {
			folder = path.Join(path.Dir(folder), sharedService)
		}
		for _, signature := range in.signatures(variable, path.Join(folder, secretsFolder, match[2]+".json")) {
			parts = append(parts, match[0]+"="+signature)
		}
	}
	slices.Sort(parts)
	if len(parts) > 0 {
		in.ro.Spec.RestartToken = fmt.Sprintf("%.16x", sha256.Sum256(fmt.Appendf(nil, "%q", slices.Compact(parts))))
	}
}

func (in *instance) signatures(variable *document.Value, name string) (found []string) {
	doc, err := in.open(name)
	if cause, ok := errors.AsType[*document.Fault](err); ok && cause.Line > 0 { // The parser's words would quote the secret.
		err = &document.Fault{File: name, Line: cause.Line, Message: "the secret's file is not valid JSON"}
	}
	if !in.ok(err) {
		return nil
	}
	if doc == nil {
		in.fail(variable, "%s needs the file %s", variable.Text, name)
		return nil
	}
	for _, environment := range cmp.Or(doc.Get("environments"), &document.Value{}).Items {
		signature := environment.Get("signature").Str()
		if signature != "" && environment.Key == cmp.Or(in.SecretEnvironment, environment.Key) {
			found = append(found, environment.Key+":"+signature)
		}
	}
	if len(found) == 0 {
		in.fail(doc, "expected environments.%s.signature", cmp.Or(in.SecretEnvironment, "NAME"))
	}
	return found
}
