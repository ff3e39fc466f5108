package services

import (
	"slices"
	"testing"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/labels"
	"github.com/pacer-lb/pacer/internal/core/workload"
)

func TestTheTwinThatHasTheNameKeepsIt(t *testing.T) {
	for name, c := range map[string]struct {
		generated, placed [2]string
		udpPort           string
		want              []string
	}{
		"no history":    {udpPort: "53", want: []string{"dns_53_tcp", "dns_53"}},
		"udp has it":    {[2]string{"dns_53", "dns_53"}, [2]string{"", "dns_53"}, "53", []string{"dns_53_tcp", "dns_53"}},
		"tcp has it":    {[2]string{"dns_53", "dns_53"}, [2]string{"dns_53", ""}, "53", []string{"dns_53", "dns_53_udp"}},
		"udp is added":  {[2]string{"dns_53", ""}, [2]string{"dns_53", ""}, "53", []string{"dns_53", "dns_53_udp"}},
		"udp is broken": {[2]string{"dns_53_tcp", "dns_53"}, [2]string{"dns_53_tcp", "dns_53"}, "5e", []string{"dns_53_tcp", "dns_53"}},
		"udp moves":     {[2]string{"dns_53_tcp", "dns_53"}, [2]string{"dns_53_tcp", "dns_53"}, "54", []string{"dns_53", "dns_54"}},
	} {
		app := &workload.App{
			ID: "/dns", PortDefinitions: []workload.PortDefinition{{Port: 10001}, {Port: 10002, Protocol: "udp"}},
			Labels: map[string]string{"F5_PARTITION": "mesos", "F5_0_PORT": "53", "F5_1_PORT": c.udpPort},
		}
		in := Snapshot{Options: Options{Labels: labels.Options{Partitions: []string{"mesos"}}}, Apps: []*workload.App{app}}
		for i, generated := range c.generated {
			if generated == "" {
				continue
			}
			svc := v1alpha1.LoadBalancerService{}
			svc.Name = labels.ObjectName("/dns", i)
			svc.Spec.Generated = &v1alpha1.Settings{Name: generated, BigIP: &v1alpha1.BigIPSettings{Partition: "mesos"}}
			svc.Status.Devices = []v1alpha1.DeviceStatus{{Placement: &v1alpha1.Placement{Partition: "mesos", Name: c.placed[i]}}}
			in.Services = append(in.Services, svc)
		}
		var got []string
		for _, outcome := range in.Preview() {
			got = append(got, outcome.Object.Spec.Generated.Name)
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
