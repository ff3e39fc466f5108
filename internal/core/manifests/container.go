package manifests

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/utils/ptr"
)

const noImage = "replace-with-your-image"

var (
	secretName = regexp.MustCompile(`(?i)pass|pwd|secret|token|key|credential|private|auth|dsn|webhook`)
	// secretText finds a URL's user, an option such as -Ddb.pass=x or --token x, and a PEM key.
	secretText = regexp.MustCompile(`(?i)://[^/@\s]+@|(pass(word|wd)?|pwd|secret|token|key)"?\s*[=:]|` +
		`-(password|secret|token) |PRIVATE KEY`)
	variable = regexp.MustCompile(`\$\{?((?:MARATHON|MESOS)_\w+|HOST\b|PORT(?:S|\d+|_\w+)?\b)`)
	// literal keeps Kubernetes from reading $(NAME) and $$ as its own.
	literal = strings.NewReplacer("$$", "$$$$", "$(", "$$(")
)

func (t *translation) container() corev1.Container {
	docker := t.Container.Docker
	c := corev1.Container{
		Name: "app", Image: cmp.Or(docker.Image, noImage), Ports: t.distinctPorts(), Env: t.env(), Resources: t.resources(),
	}
	if docker.Image == "" {
		t.note("the app has no Docker image: put one in place of %s", noImage)
	}
	if docker.ForcePullImage {
		c.ImagePullPolicy = corev1.PullAlways
	}
	if docker.Privileged {
		c.SecurityContext = &corev1.SecurityContext{Privileged: new(true)}
	}
	if t.Cmd != "" {
		c.Command = []string{"/bin/sh", "-c", literal.Replace(t.Cmd)}
	}
	for _, arg := range t.Args {
		c.Args = append(c.Args, literal.Replace(arg))
	}
	t.supply(&c, "cmd", t.Cmd)
	t.supply(&c, "args", strings.Join(t.Args, " "))
	if len(t.HealthChecks) > 0 {
		t.supply(&c, "the health check", t.HealthChecks[0].Command.Value)
	}
	c.StartupProbe, c.LivenessProbe, c.ReadinessProbe = t.probes()
	return c
}

// supply gives a command the $HOST at which its $PORT0 answers, and names the other variables of Marathon's that it would miss.
func (t *translation) supply(c *corev1.Container, what, command string) {
	for _, found := range variable.FindAllStringSubmatch(command, -1) {
		switch name := found[1]; {
		case slices.ContainsFunc(c.Env, func(set corev1.EnvVar) bool { return set.Name == name }):
		case name == "HOST":
			podIP := &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: "status.podIP"}}
			c.Env = append(c.Env, corev1.EnvVar{Name: name, ValueFrom: podIP})
			t.note("%s reads $HOST, which is now the pod's address and not its node's name", what)
		default:
			t.note("%s reads $%s, which Kubernetes does not set", what, name)
		}
	}
	if secretText.MatchString(command) {
		t.note("%s may hold a secret: move it to a Secret before you commit this file", what)
	}
}

// resources limits only the memory, as Mesos does by default.
func (t *translation) resources() corev1.ResourceRequirements {
	mebibytes := func(n float64) resource.Quantity {
		return *resource.NewQuantity(int64(math.Ceil(n))<<20, resource.BinarySI)
	}
	cpu := resource.NewMilliQuantity(int64(math.Round(1000*ptr.Deref(t.CPUs, 1))), resource.DecimalSI)
	memory := mebibytes(ptr.Deref(t.Mem, 128))
	needs := corev1.ResourceRequirements{
		Requests: corev1.ResourceList{corev1.ResourceCPU: *cpu, corev1.ResourceMemory: memory},
		Limits:   corev1.ResourceList{corev1.ResourceMemory: memory},
	}
	if disk := ptr.Deref(t.Disk, 0); disk > 0 {
		needs.Requests[corev1.ResourceEphemeralStorage] = mebibytes(disk)
	}
	return needs
}

// env leaves to a Secret whatever may be one, as the result is meant for Git.
func (t *translation) env() []corev1.EnvVar {
	env := t.portVariables()
	var hidden []string
	for _, name := range slices.Sorted(maps.Keys(t.Env)) {
		var value string
		isText := json.Unmarshal(t.Env[name], &value) == nil
		if isText && !secretName.MatchString(name) && !secretText.MatchString(value) {
			env = append(env, corev1.EnvVar{Name: name, Value: literal.Replace(value)})
			continue
		}
		hidden = append(hidden, name)
		secret := &corev1.SecretKeySelector{LocalObjectReference: corev1.LocalObjectReference{Name: t.name}, Key: name}
		env = append(env, corev1.EnvVar{Name: name, ValueFrom: &corev1.EnvVarSource{SecretKeyRef: secret}})
	}
	if len(hidden) > 0 {
		t.note("these variables may be secret, so make the Secret %s with them: %s", t.name, strings.Join(hidden, ", "))
	}
	return env
}

// portVariables are those that Marathon sets, unless the app has its own.
func (t *translation) portVariables() (env []corev1.EnvVar) {
	set := func(name string, port corev1.ContainerPort) {
		if t.Env[name] == nil && !slices.ContainsFunc(env, func(set corev1.EnvVar) bool { return set.Name == name }) {
			env = append(env, corev1.EnvVar{Name: name, Value: fmt.Sprint(port.ContainerPort)})
		}
	}
	for i, port := range t.app.ServicePorts() {
		if i == 0 {
			set("PORT", t.ports[i])
		}
		set(fmt.Sprintf("PORT%d", i), t.ports[i])
		if declared := cmp.Or(port.Container, port.Service); declared != 0 {
			set(fmt.Sprintf("PORT_%d", declared), t.ports[i])
		}
		if port.Name != "" {
			set("PORT_"+strings.ToUpper(port.Name), t.ports[i])
		}
	}
	return env
}
