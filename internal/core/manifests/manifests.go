// Package manifests turns a Marathon app into the Deployment and Service that match it, as a start for a move to Kubernetes.
package manifests

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"

	"github.com/pacer-lb/pacer/internal/core/workload"
)

// firstFreePort is given to the first port whose number Mesos chose.
const firstFreePort = 8080

// Options say what the Service is to be. An empty name is made from the app's id.
type Options struct {
	Namespace, Name string
	NodePorts       bool
}

// Result is one app in Kubernetes' terms.
type Result struct {
	Deployment appsv1.Deployment
	// Service is nil for an app with no ports.
	Service *corev1.Service
	// Notes name what was not translated, or needs a look. They hold no value from the app's env.
	Notes []string
}

// definition is what workload.App leaves out.
type definition struct {
	Cmd                        string
	Args                       []string
	Env                        map[string]json.RawMessage
	Ports, PortDefinitions     json.RawMessage
	RequirePorts               bool
	Instances                  *float64
	CPUs, Mem, Disk            *float64
	TaskKillGracePeriodSeconds *int64
	Container                  struct {
		PortMappings []json.RawMessage
		Docker       struct {
			PortMappings               []json.RawMessage
			Image                      string
			ForcePullImage, Privileged bool
		}
	}
	Constraints     [][]json.RawMessage
	UpgradeStrategy *struct{ MinimumHealthCapacity, MaximumOverCapacity *float64 }
	HealthChecks    []healthCheck
	ReadinessChecks []readinessCheck
}

type translation struct {
	definition
	app   *workload.App
	name  string
	ports []corev1.ContainerPort
	notes []string
}

// Translate takes an app's whole definition.
func Translate(text []byte, opts Options) (*Result, error) {
	app, err := workload.DecodeApp(text)
	if err != nil {
		return nil, err
	}
	t := &translation{app: app, name: cmp.Or(opts.Name, nameOf(app.ID))}
	if err := json.Unmarshal(text, &t.definition); err != nil {
		return nil, err
	}
	app.AddImpliedPorts(t.Ports != nil || t.PortDefinitions != nil)
	t.readPorts()
	meta := metav1.ObjectMeta{Name: t.name, Namespace: opts.Namespace, Labels: t.selector()}
	result := &Result{Deployment: t.deployment(meta), Service: t.service(meta, opts.NodePorts)}
	left, err := untranslated(text)
	result.Notes = slices.Concat(t.notes, left)
	return result, err
}

func (t *translation) note(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(t.notes, note) {
		t.notes = append(t.notes, note)
	}
}

var notInName = regexp.MustCompile(`[^a-z0-9]+`)

// nameOf gives a name that a Service may have, which begins with a letter.
func nameOf(id workload.AppID) string {
	name := strings.Trim(notInName.ReplaceAllString(strings.ToLower(string(id)), "-"), "-")
	if name < "a" {
		name = "app-" + name
	}
	return strings.TrimRight(name[:min(len(name), validation.DNS1035LabelMaxLength)], "-")
}

func (t *translation) selector() map[string]string {
	return map[string]string{"app.kubernetes.io/name": t.name}
}

// readPorts keeps the order in which labels and checks count the ports.
func (t *translation) readPorts() {
	ports := t.app.ServicePorts()
	if t.RequirePorts && len(t.Container.PortMappings)+len(t.Container.Docker.PortMappings) == 0 {
		for i := range ports {
			ports[i].Container = cmp.Or(ports[i].Container, ports[i].Service) // The app listens on the very port that it names.
		}
	}
	free := firstFreePort
	for i, port := range ports {
		number := port.Container
		if number == 0 {
			for slices.ContainsFunc(ports, func(other workload.Port) bool { return other.Container == free }) {
				free++
			}
			number = free
			free++
			t.note("port %d: Mesos chose its number, and it is now %d; the app must take it from $PORT%[1]d", i, number)
		}
		next := corev1.ContainerPort{Name: port.Name, ContainerPort: int32(number), Protocol: corev1.ProtocolTCP}
		if len(validation.IsValidPortName(port.Name)) > 0 {
			next.Name = fmt.Sprintf("port%d", i)
		}
		if port.UDP {
			next.Protocol = corev1.ProtocolUDP
		}
		if port.Host != 0 {
			t.note("port %d: the host port %d is left out, as clients come through the Service", i, port.Host)
		}
		same := func(p corev1.ContainerPort) bool {
			return p.ContainerPort == next.ContainerPort && p.Protocol == next.Protocol
		}
		if at := slices.IndexFunc(t.ports, same); at >= 0 { // Kubernetes takes each port once.
			next = t.ports[at]
			t.note("port %d is the same as port %d, so both are now the port %s", i, at, next.Name)
		}
		t.ports = append(t.ports, next)
	}
}

func (t *translation) service(meta metav1.ObjectMeta, nodePorts bool) *corev1.Service {
	if len(t.ports) == 0 {
		t.note("the app has no port, so there is no Service")
		return nil
	}
	service := &corev1.Service{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Service"}, ObjectMeta: meta}
	service.Spec.Selector = t.selector()
	if nodePorts {
		service.Spec.Type = corev1.ServiceTypeNodePort
	}
	for _, port := range t.distinctPorts() {
		service.Spec.Ports = append(service.Spec.Ports, corev1.ServicePort{
			Name: port.Name, Protocol: port.Protocol, Port: port.ContainerPort, TargetPort: intstr.FromString(port.Name),
		})
	}
	return service
}

func (t *translation) distinctPorts() (ports []corev1.ContainerPort) {
	for _, port := range t.ports {
		if !slices.Contains(ports, port) {
			ports = append(ports, port)
		}
	}
	return ports
}

func (t *translation) deployment(meta metav1.ObjectMeta) appsv1.Deployment {
	return appsv1.Deployment{
		TypeMeta:   metav1.TypeMeta{APIVersion: "apps/v1", Kind: "Deployment"},
		ObjectMeta: meta,
		Spec: appsv1.DeploymentSpec{
			Replicas: new(int32(ptr.Deref(t.Instances, 1))),
			Selector: &metav1.LabelSelector{MatchLabels: t.selector()},
			Strategy: t.strategy(),
			Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: t.selector()},
				Spec: corev1.PodSpec{
					Containers:                    []corev1.Container{t.container()},
					Affinity:                      t.affinity(),
					TerminationGracePeriodSeconds: t.TaskKillGracePeriodSeconds,
				},
			},
		},
	}
}

func (t *translation) strategy() appsv1.DeploymentStrategy {
	least, over := 1.0, 1.0
	if given := t.UpgradeStrategy; given != nil {
		least, over = ptr.Deref(given.MinimumHealthCapacity, 1), ptr.Deref(given.MaximumOverCapacity, 1)
	}
	if t.app.Labels["MARATHON_SINGLE_INSTANCE_APP"] == "true" || (least == 0 && over == 0) {
		return appsv1.DeploymentStrategy{Type: appsv1.RecreateDeploymentStrategyType}
	}
	unavailable, surge := percent(1-least), percent(over)
	mayStop, _ := intstr.GetScaledValueFromIntOrPercent(&unavailable, int(ptr.Deref(t.Instances, 1)), false) // It is a percentage.
	if mayStop == 0 && surge == percent(0) {
		surge = intstr.FromInt32(1) // With no room either way Marathon starts one more, where Kubernetes would stop one.
	}
	return appsv1.DeploymentStrategy{RollingUpdate: &appsv1.RollingUpdateDeployment{MaxUnavailable: &unavailable, MaxSurge: &surge}}
}

func percent(fraction float64) intstr.IntOrString {
	return intstr.FromString(fmt.Sprintf("%.0f%%", math.Round(100*fraction)))
}

// affinity translates one task for each host. Other constraints name attributes that only Mesos' agents have.
func (t *translation) affinity() (affinity *corev1.Affinity) {
	for _, constraint := range t.Constraints {
		words, _ := json.Marshal(constraint) // It was decoded from JSON.
		if !slices.Contains([]string{`["hostname","UNIQUE"]`, `["@hostname","UNIQUE"]`}, string(words)) {
			t.note("the constraint %s is not translated", words)
			continue
		}
		apart := corev1.PodAffinityTerm{
			LabelSelector: &metav1.LabelSelector{MatchLabels: t.selector()}, TopologyKey: corev1.LabelHostname,
			MatchLabelKeys: []string{appsv1.DefaultDeploymentUniqueLabelKey}, // Marathon too keeps it within each version.
		}
		affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
			RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{apart},
		}}
	}
	return affinity
}
