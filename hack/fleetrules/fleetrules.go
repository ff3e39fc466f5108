// Package fleetrules tests what a member of the fleet may write, so that both stores are held to one table.
package fleetrules

import (
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

// Member is the name of the member that Check acts as.
const Member = "own"

type (
	balancer = v1alpha1.LoadBalancer
	status   = v1alpha1.LoadBalancerServiceStatus
)

// Check fails t unless member can join, report and leave, and can do nothing else. It leaves the service web behind.
func Check(t *testing.T, admin, member client.Client, namespace string) {
	t.Helper()
	ctx := t.Context()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	named := func(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: namespace, Name: name} }
	own, other := &balancer{ObjectMeta: named(Member)}, &balancer{ObjectMeta: named("other")}
	own.Labels, other.Labels = map[string]string{v1alpha1.FleetLabel: "true"}, map[string]string{v1alpha1.FleetLabel: "true"}
	join := func(edit func(*balancer)) error {
		lb := own.DeepCopy()
		edit(lb)
		return member.Create(ctx, lb)
	}
	refused := func(attempts map[string]error) {
		t.Helper()
		for what, err := range attempts {
			if !apierrors.IsForbidden(err) {
				t.Errorf("%s: got %v, want Forbidden", what, err)
			}
		}
	}
	refused(map[string]error{
		"join under another name":    join(func(lb *balancer) { lb.Name = "third" }),
		"join as a central device":   join(func(lb *balancer) { lb.Labels = nil }),
		"release a hold by joining":  join(func(lb *balancer) { lb.Spec.Release = []string{"id"} }),
		"follow a Marathon likewise": join(func(lb *balancer) { lb.Spec.Follow = "id" }),
		"join with a finalizer":      join(func(lb *balancer) { lb.Finalizers = []string{"example.com/x"} }),
		"join in another namespace":  join(func(lb *balancer) { lb.Namespace = "default" }),
	})

	svc := &v1alpha1.LoadBalancerService{ObjectMeta: named("web")}
	svc.Spec.Declared = &v1alpha1.Settings{Name: "web", HAProxy: &v1alpha1.HAProxySettings{Groups: []string{"external"}}}
	svc.Spec.Upcoming = &v1alpha1.Upcoming{Token: "now", Services: []v1alpha1.UpcomingService{}}
	must(admin.Create(ctx, svc))
	must(admin.Create(ctx, other))
	busy := v1alpha1.MemberStatus{Member: "192.0.2.1:80", State: v1alpha1.MemberOffline, Connections: new(int64(7))}
	svc.Status.Devices = []v1alpha1.DeviceStatus{{Name: other.Name, Members: []v1alpha1.MemberStatus{busy}}}
	svc.Status.Verdicts = []v1alpha1.Verdict{{Device: other.Name, Token: "earlier"}}
	must(admin.Status().Update(ctx, svc))

	must(member.Create(ctx, own))
	own.Status.Driver, own.Status.Reachable = v1alpha1.DriverHAProxy, true
	own.Status.Holds = []v1alpha1.Hold{{Source: v1alpha1.HoldDeleted, ID: "id", Since: metav1.Now()}}
	must(member.Status().Update(ctx, own))
	svc.Status.Devices = append(svc.Status.Devices, v1alpha1.DeviceStatus{Name: Member})
	svc.Status.Verdicts = []v1alpha1.Verdict{{Device: Member, Token: "now"}}
	must(member.Status().Update(ctx, svc))

	report := func(edit func(*status)) error {
		forged := svc.DeepCopy()
		edit(&forged.Status)
		return member.Status().Update(ctx, forged)
	}
	describe := func(lb *balancer, edit func(*v1alpha1.LoadBalancerStatus)) error {
		forged := lb.DeepCopy()
		edit(&forged.Status)
		return member.Status().Update(ctx, forged)
	}
	pause := client.RawPatch(types.MergePatchType, []byte(`{"spec":{"paused":true}}`))
	refused(map[string]error{
		"end another's drain":       report(func(s *status) { s.Devices[0].Members[0].Connections = new(int64(0)) }),
		"drop another's report":     report(func(s *status) { s.Devices = s.Devices[1:] }),
		"add another's report":      report(func(s *status) { s.Devices = append(s.Devices, v1alpha1.DeviceStatus{Name: "bigip"}) }),
		"give another's verdict":    report(func(s *status) { s.Verdicts[0].Device = other.Name }),
		"speak for Marathon":        report(func(s *status) { s.Source = &v1alpha1.SourceStatus{Gone: true} }),
		"beat for another":          describe(other, func(s *v1alpha1.LoadBalancerStatus) { s.Heartbeat = new(metav1.Now()) }),
		"cover for a BIG-IP":        describe(own, func(s *v1alpha1.LoadBalancerStatus) { s.Role = v1alpha1.RoleActive }),
		"name another Marathon":     describe(own, func(s *v1alpha1.LoadBalancerStatus) { s.FrameworkID = "id" }),
		"show a hold of Marathon's": describe(own, func(s *v1alpha1.LoadBalancerStatus) { s.Holds[0].Source = v1alpha1.HoldMarathon }),
		"remove another member":     member.Delete(ctx, other),
		"remove all members":        member.DeleteAllOf(ctx, other, client.InNamespace(namespace)),
		"change its own spec":       member.Patch(ctx, own.DeepCopy(), pause),
		"create a service":          member.Create(ctx, &v1alpha1.LoadBalancerService{ObjectMeta: named("new"), Spec: svc.Spec}),
		"pause a service":           member.Patch(ctx, svc.DeepCopy(), pause),
		"delete a service":          member.Delete(ctx, svc),
		"read every namespace":      member.List(ctx, &v1alpha1.LoadBalancerServiceList{}),
		"read Rollouts":             member.List(ctx, &v1alpha1.RolloutList{}, client.InNamespace(namespace)),
		"create a Rollout":          member.Create(ctx, &v1alpha1.Rollout{ObjectMeta: named("web")}),
	})

	// A cluster refuses this, and the embedded store drops it.
	_ = report(func(s *status) { s.Changes = "2026-03-01T03:10:00.000Z\tpause\tann\tforged\n" })
	stored := &v1alpha1.LoadBalancerService{}
	must(admin.Get(ctx, client.ObjectKeyFromObject(svc), stored))
	if strings.Contains(stored.Status.Changes, "forged") {
		t.Error("a member wrote history")
	}

	must(admin.Patch(ctx, own, pause))
	refused(map[string]error{"end a pause by leaving": member.Delete(ctx, own)})
	own.Spec.Paused = false
	must(admin.Update(ctx, own))
	must(member.Delete(ctx, own))
}
