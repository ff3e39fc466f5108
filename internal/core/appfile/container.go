package appfile

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/pacer-lb/pacer/internal/document"
)

// containerType is Mesos's own where the instance asks for GPUs, which Marathon gives to no other.
func (in *instance) containerType() string {
	key, field := in.Get("containerizer_type"), in.Get("container", "type")
	switch gpus := in.Get("gpus"); {
	case !in.exclusive(key, field):
		return field.Str()
	case key == nil && gpus != nil && gpus.Float() > 0:
		return "MESOS"
	}
	return in.choice(key, "DOCKER", "MESOS")
}

// dockerParameters adds the options of docker run that the instance's keys stand for.
func (in *instance) dockerParameters(docker bool) {
	add := func(from *document.Value, key, value string) {
		if !docker {
			in.warn(from.Line, "%s is ignored: Docker does not run this instance", from.Key)
			return
		}
		extend(child(child(in.app, "container"), "docker"), "parameters", object{"key": key, "value": value})
	}
	if args := in.Get("extra_docker_args"); args != nil {
		for _, arg := range byKey(args) {
			if in.ok(arg.Is(document.Text)) {
				add(args, arg.Key, arg.Text)
			}
		}
	}
	if limits := in.Get("ulimit"); limits != nil {
		for _, limit := range byKey(limits) {
			add(limits, "ulimit", in.ulimit(limit))
		}
	}
	if caps := in.Get("cap_add"); caps != nil {
		for _, name := range in.texts(caps, caps, "a list of capabilities") {
			add(caps, "cap-add", name)
		}
	}
	if v := in.Get("docker_init"); isYes(v) {
		add(v, "init", "true")
	} else {
		in.choice(v, "false", "no", "off", "true")
	}
}

// byKey keeps the order of a mapping's lines from making a new version.
func byKey(mapping *document.Value) []*document.Value {
	return slices.SortedFunc(slices.Values(mapping.Items), func(a, b *document.Value) int { return cmp.Compare(a.Key, b.Key) })
}

// isYes follows YAML 1.1, by which PaaSTA read its files.
func isYes(v *document.Value) bool {
	return slices.Contains([]string{"true", "yes", "on"}, strings.ToLower(v.Str()))
}

func (in *instance) ulimit(limit *document.Value) string {
	whole := func(v *document.Value) bool {
		return v != nil && v.Kind == document.Number && v.Float() == math.Trunc(v.Float())
	}
	soft, hard := limit.Get("soft"), limit.Get("hard")
	if !whole(soft) || (hard != nil && !whole(hard)) {
		in.fail(limit, "the ulimit %.80q needs soft, and may have hard, as whole numbers", limit.Key)
		return ""
	}
	in.allowOnly(limit, "soft", "hard")
	text := fmt.Sprintf("%s=%v", limit.Key, soft.Scalar)
	if hard != nil {
		text += fmt.Sprintf(":%v", hard.Scalar)
	}
	return text
}

// texts returns a list of scalars. Anything else is a fault of the key, which must have the form.
func (in *instance) texts(key, list *document.Value, form string) (texts []string) {
	for _, item := range list.Items {
		texts = append(texts, item.Str())
	}
	if list.Kind != document.List || slices.Contains(texts, "") {
		in.fail(key, "%s must be %s", key.Key, form)
		return nil
	}
	return texts
}

// checkFirewall refuses a firewall that PaaSTA's agents enforced, as the task would run without it.
func (in *instance) checkFirewall() {
	security := in.Get("security")
	if security == nil {
		return
	}
	for _, rule := range security.WithoutNulls().Items {
		if rule.Str() == "monitor" || rule.Str() == "accept" {
			in.warn(rule.Line, "security.%.80s is ignored: pacer runs no firewall", rule.Key)
		} else {
			in.fail(rule, "security.%.80s cannot be kept, as pacer runs no firewall; enforce it on the agents, then remove it", rule.Key)
		}
	}
}
