package services

import (
	"testing"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

func TestAServiceWithAKubernetesSideOutlivesItsApp(t *testing.T) {
	for _, percent := range []int32{0, 25, 100} {
		for _, announced := range []bool{true, false} {
			svc, app := newService("/a"), web("/a", 1)
			step(svc, "/a", testOptions, apps{app}, nil, nil)
			svc.Spec.Kubernetes = &v1alpha1.KubernetesSide{Namespace: "shop", Service: "web", Percent: percent}
			before, ended, approved := members(&svc.Spec), []string{"/a"}, []string(nil)
			if !announced {
				if d := step(svc, "/a", testOptions, nil, nil, nil); members(&svc.Spec) != before || d.gone {
					t.Errorf("%d%%: the tasks went before the guard had ruled", percent)
				}
				ended, approved = nil, []string{app.Tasks[0].ID, "service"}
			}
			// The second pass is that of a restart, which has heard nothing.
			for _, d := range []Decision{step(svc, "/a", testOptions, nil, ended, approved), step(svc, "/a", testOptions, nil, nil, nil)} {
				if got := brief(d); got.Absent || got.Port == 0 || got.Lost != "" || got.Problems != "" || !d.gone || len(d.Spec.MemberSets[0].Members) > 0 {
					t.Errorf("%d%%, announced %t: got %+v", percent, announced, got)
				}
			}
			if d := step(svc, "/a", testOptions, apps{app}, nil, nil); members(&svc.Spec) != before || d.gone || svc.Spec.Kubernetes.Percent != percent {
				t.Errorf("%d%%: after the app's return, got %+v", percent, brief(d))
			}
		}
	}
}

func TestPodsThatTheStoreHasLostKeepTheirListener(t *testing.T) {
	svc := newService("/a")
	step(svc, "/a", testOptions, apps{web("/a", 1)}, nil, nil)
	svc.Status.Devices = []v1alpha1.DeviceStatus{{Name: "bigip", Split: &v1alpha1.SplitStatus{Percent: 100, KubernetesUp: 3}}}
	for _, ended := range [][]string{{"/a"}, nil} {
		if got := brief(step(svc, "/a", testOptions, nil, ended, nil)); got.Absent || got.Port == 0 || got.Lost != "" || got.Members != "" || got.Problems != reasonUnlabelled {
			t.Errorf("got %+v", got)
		}
	}
}
