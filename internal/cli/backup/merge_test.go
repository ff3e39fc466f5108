package backup

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

type serviceSpec = v1alpha1.LoadBalancerServiceSpec

func sideAt(percent int32) *v1alpha1.KubernetesSide {
	return &v1alpha1.KubernetesSide{Namespace: "shop", Service: "web", Percent: percent}
}

func TestWhatIsNewerThanTheBackupStays(t *testing.T) {
	sets := func(name, address string, weight *int32) []v1alpha1.MemberSet {
		return []v1alpha1.MemberSet{{Name: name, Weight: weight, Members: []v1alpha1.Member{{Address: address, Port: 80, TaskID: "web.1"}}}}
	}
	tasks := sets("/web", "192.0.2.1", nil)
	for name, c := range map[string]struct {
		saved  Service
		stored serviceSpec
		pods   *v1alpha1.SplitStatus
		// added is the side that the restore attaches.
		added *v1alpha1.KubernetesSide
	}{
		"settings":                           {saved: Service{Declared: &v1alpha1.Settings{Name: "old"}}, stored: serviceSpec{Declared: &v1alpha1.Settings{Name: "new"}}},
		"static members":                     {saved: Service{MemberSets: sets("static", "192.0.2.1", nil)}, stored: serviceSpec{MemberSets: sets("static", "192.0.2.2", nil)}},
		"a canary's step":                    {saved: Service{Weights: map[string]int32{"/web": 10}}, stored: serviceSpec{MemberSets: sets("/web", "192.0.2.1", new(int32(50)))}},
		"an ended canary":                    {saved: Service{Weights: map[string]int32{"/web": 10, "/old": 90}}, stored: serviceSpec{MemberSets: tasks}},
		"an enabled member":                  {saved: Service{Drain: []v1alpha1.Drain{{Token: "a", TaskID: "web.1"}}}, stored: serviceSpec{MemberSets: tasks}},
		"a shift":                            {saved: Service{Kubernetes: sideAt(50)}, stored: serviceSpec{Kubernetes: sideAt(0)}},
		"a detach":                           {saved: Service{Kubernetes: sideAt(50)}, added: sideAt(0)},
		"a shift that only the device knows": {saved: Service{Kubernetes: sideAt(50)}, pods: &v1alpha1.SplitStatus{Percent: 10}, added: sideAt(10)},
	} {
		t.Run(name, func(t *testing.T) {
			stored := &v1alpha1.LoadBalancerService{Spec: c.stored}
			stored.ResourceVersion, stored.Status.Devices = "1", []v1alpha1.DeviceStatus{{Total: 1, Up: 1, Split: c.pods}}
			want := c.stored.DeepCopy()
			if c.added != nil {
				want.SetSide(c.added, false)
			}
			got, m := stored.DeepCopy(), &merger{}
			m.service(c.saved, got)
			if diff := cmp.Diff(*want, got.Spec); diff != "" || len(m.kept) != 1 {
				t.Errorf("kept %q\n%s", m.kept, diff)
			}
			m = &merger{overwrite: true}
			m.service(c.saved, stored)
			if cmp.Equal(*want, stored.Spec) || len(m.kept) > 0 {
				t.Errorf("an overwrite kept %q, and left %+v", m.kept, stored.Spec)
			}
		})
	}
}

func TestARestoredShiftStillOverridesItsFile(t *testing.T) {
	stored := &v1alpha1.LoadBalancerService{Spec: serviceSpec{Kubernetes: sideAt(50)}}
	stored.Spec.SetSide(sideAt(0), true)
	saved, _ := serviceOf(stored)
	var got v1alpha1.LoadBalancerService
	new(merger).service(saved, &got)
	if diff := cmp.Diff(stored.Spec, got.Spec); diff != "" {
		t.Error(diff)
	}
}

func TestAnAgentThatWasGivenBackIsNotDrainedAgain(t *testing.T) {
	started := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	lb := &v1alpha1.LoadBalancer{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "other", CreationTimestamp: metav1.NewTime(started)}}
	for asked, want := range map[time.Duration]string{-time.Hour: "created", time.Hour: "skipped: it was called off after the backup"} {
		spec := v1alpha1.EvacuationSpec{Host: "a", RequestedAt: new(metav1.NewMicroTime(started.Add(asked)))}
		b := &Backup{Evacuations: []Evacuation{{Metadata{Name: "a"}, spec}}}
		outcomes, err := b.Restore(t.Context(), storeWith(t, lb.DeepCopy()), Options{})
		if err != nil || outcomes[0].Result != want {
			t.Errorf("asked %s after the store began: %v, %v", asked, outcomes, err)
		}
	}
}
