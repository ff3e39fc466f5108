package app

import (
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/pacer-lb/pacer/internal/core/labels"
	"github.com/pacer-lb/pacer/internal/core/workload"
)

func TestAppsThatHashToOnePortEachGetOne(t *testing.T) {
	perTask := func(id workload.AppID, group string) *workload.App {
		return &workload.App{
			ID: id, Instances: 1, Labels: map[string]string{"HAPROXY_GROUP": group},
			IPAddress: &workload.IPPerTask{Discovery: workload.Discovery{Ports: []workload.DiscoveryPort{{Number: 80}}}},
		}
	}
	scenario(t, nil, func(w *world) {
		opts := testOptions
		opts.Labels = labels.Options{HAProxyGroups: []string{"external"}, HashedPorts: labels.PortRange{First: 10050, Last: 10100}}
		w.stop()
		w.src = newSource()
		w.stop = w.store.Run(w, func(mgr manager.Manager) error { return Setup(mgr, w.src, opts) })
		w.wait()
		portAmong := func(all ...*workload.App) int32 {
			w.src.become(all...)
			w.wait()
			svc := &service{}
			w.must(w.store.Get(w.Context(), client.ObjectKey{Namespace: "default", Name: labels.HAProxyObjectName("/maps", 0)}, svc))
			return svc.Spec.Generated.Listener.Port
		}
		// By Python's hashlib, both hash to 10076 first, and /maps to 10086 next.
		maps, rival := perTask("/maps", "external"), perTask("/app169", "internal")
		w.equal("beside an earlier app", portAmong(maps, rival), int32(10086))
		w.equal("alone", portAmong(maps), int32(10076))
		w.equal("once the other is back", portAmong(maps, rival), int32(10086))
		stopped := perTask(rival.ID, "internal")
		stopped.Instances = 0
		w.equal("beside a stopped app", portAmong(maps, stopped), int32(10076))
	})
}
