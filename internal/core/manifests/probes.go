package manifests

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/pacer-lb/pacer/internal/core/workload"
)

// startupPeriod is short, so that a pod which starts fast is not kept waiting.
const startupPeriod = 5

type healthCheck struct {
	Protocol, Path                             string
	PortIndex, Port                            int
	Command                                    struct{ Value string }
	IntervalSeconds, TimeoutSeconds            int32
	GracePeriodSeconds, MaxConsecutiveFailures *int32
}

type readinessCheck struct {
	Protocol, Path, PortName        string
	IntervalSeconds, TimeoutSeconds int32
}

// probes makes a health check decide both traffic and restarts, as it does under Marathon and pacer.
func (t *translation) probes() (startup, liveness, readiness *corev1.Probe) {
	if len(t.HealthChecks) > 1 || len(t.ReadinessChecks) > 1 {
		t.note("a container has one probe of each kind, so only the first health check and readiness check are translated")
	}
	if len(t.HealthChecks) > 0 {
		check := t.HealthChecks[0]
		readiness = t.healthProbe(check)
		// With 0 failures Marathon never kills the task.
		if failures := ptr.Deref(check.MaxConsecutiveFailures, 3); readiness != nil && failures > 0 {
			startup, liveness = readiness.DeepCopy(), readiness.DeepCopy()
			liveness.FailureThreshold = failures
			startup.PeriodSeconds = startupPeriod
			startup.FailureThreshold = ptr.Deref(check.GracePeriodSeconds, 300)/startupPeriod + failures
		}
	}
	if len(t.ReadinessChecks) > 0 {
		ready := t.readinessProbe(t.ReadinessChecks[0])
		if ready != nil {
			t.note("the readiness check now decides traffic for a pod's whole life; Marathon asked it only during a deploy")
		}
		if ready != nil && readiness != nil && liveness == nil {
			t.note("the health check is not translated, as it restarts nothing and the readiness check has its probe")
		}
		readiness = cmp.Or(ready, readiness)
	}
	return startup, liveness, readiness
}

func (t *translation) healthProbe(check healthCheck) *corev1.Probe {
	probe := &corev1.Probe{PeriodSeconds: cmp.Or(check.IntervalSeconds, 60), TimeoutSeconds: cmp.Or(check.TimeoutSeconds, 20)}
	protocol := strings.TrimPrefix(check.Protocol, "MESOS_")
	port := intstr.FromInt(check.Port)
	switch {
	case protocol == "COMMAND":
		probe.Exec = &corev1.ExecAction{Command: []string{"/bin/sh", "-c", literal.Replace(check.Command.Value)}}
		return probe
	case check.Port != 0:
	case check.PortIndex >= 0 && check.PortIndex < len(t.ports):
		port = intstr.FromString(t.ports[check.PortIndex].Name)
	default:
		t.note("the health check is not translated, as the app has no port %d", check.PortIndex)
		return nil
	}
	if protocol == "TCP" {
		probe.TCPSocket = &corev1.TCPSocketAction{Port: port}
	} else {
		probe.HTTPGet = httpGet(protocol, check.Path, port)
	}
	return probe
}

func (t *translation) readinessProbe(check readinessCheck) *corev1.Probe {
	name := cmp.Or(check.PortName, "http-api")
	at := slices.IndexFunc(t.app.ServicePorts(), func(port workload.Port) bool { return port.Name == name })
	if at < 0 {
		t.note("the readiness check is not translated, as the app has no port %q", name)
		return nil
	}
	probe := &corev1.Probe{PeriodSeconds: cmp.Or(check.IntervalSeconds, 30), TimeoutSeconds: cmp.Or(check.TimeoutSeconds, 10)}
	probe.HTTPGet = httpGet(check.Protocol, check.Path, intstr.FromString(t.ports[at].Name))
	return probe
}

func httpGet(protocol, path string, port intstr.IntOrString) *corev1.HTTPGetAction {
	get := &corev1.HTTPGetAction{Path: cmp.Or(path, "/"), Port: port}
	if protocol == "HTTPS" {
		get.Scheme = corev1.URISchemeHTTPS
	}
	return get
}
