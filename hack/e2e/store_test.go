package e2e

import (
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"testing"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/hack/harness"
	bigipsim "github.com/pacer-lb/pacer/hack/sim/bigip"
	marathonsim "github.com/pacer-lb/pacer/hack/sim/marathon"
	"github.com/pacer-lb/pacer/internal/core/labels"
	"github.com/pacer-lb/pacer/internal/core/strategy"
)

// handWritten returns a service with the tasks of an unlabelled app as static members.
func handWritten(name string, at netip.AddrPort, tasks []marathonsim.Task) *v1alpha1.LoadBalancerService {
	set := v1alpha1.MemberSet{Name: "static"}
	for _, task := range tasks {
		member := netip.MustParseAddrPort(task.Addrs[0])
		set.Members = append(set.Members, v1alpha1.Member{Address: member.Addr().String(), Port: int32(member.Port())})
	}
	return &v1alpha1.LoadBalancerService{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: v1alpha1.LoadBalancerServiceSpec{
		Declared: &v1alpha1.Settings{
			Name: name, BigIP: &v1alpha1.BigIPSettings{Partition: harness.Partition},
			Listener: &v1alpha1.Listener{Address: at.Addr().String(), Port: int32(at.Port())},
		},
		MemberSets: []v1alpha1.MemberSet{set},
	}}
}

// create stores a service and waits until it is Ready.
func (s site) create(t *testing.T, service *v1alpha1.LoadBalancerService) {
	t.Helper()
	harness.Must(t, s.Pacer.Client().Create(t.Context(), service))
	harness.Eventually(t, service.Name+" to be Ready", func() error {
		return errors.Join(s.Pacer.Client().Get(t.Context(), client.ObjectKeyFromObject(service), service), readyReason(service, v1alpha1.ReasonApplied))
	})
}

func TestLosingTheStore(t *testing.T) {
	s := startSite(t, harness.StackOptions{})
	s.publish(t, webApps(t, 6, 2)...)
	s.rest(t)

	step(t, "every generated object is deleted", func(t *testing.T) {
		before := s.stored(t, revision)
		harness.Must(t, s.Pacer.Client().DeleteAllOf(t.Context(), &v1alpha1.LoadBalancerService{}))
		s.follows(t, s.Marathon.AppIDs()...)
		for name, now := range s.stored(t, revision) {
			if now == before[name] {
				t.Errorf("%s was not deleted", name)
			}
		}
		s.staysQuiet(t, 3)
	})

	step(t, "the CRD is deleted", func(t *testing.T) {
		at, tasks := harness.Address(t), s.Marathon.Tasks("/app-0")
		s.create(t, handWritten("static", at, tasks))
		s.rest(t)
		uid := s.service(t, "/app-0").UID
		crd := &apiextensionsv1.CustomResourceDefinition{ObjectMeta: metav1.ObjectMeta{Name: "loadbalancerservices.pacer.dev"}}
		harness.Must(t, s.Pacer.Client().Delete(t.Context(), crd))
		harness.Eventually(t, "the objects to be made anew", func() error {
			service, err := s.Pacer.Service("/app-0")
			if err == nil && service.UID == uid {
				return errors.New("the old object is still there")
			}
			return err
		})
		s.follows(t, s.Marathon.AppIDs()...)
		s.staysQuiet(t, 3)
		answers(t, at.String(), tasks)
		s.balancerShows(t, "the hand-written service as an orphan", func(status v1alpha1.LoadBalancerStatus) error {
			return errors.Join(same("orphans", len(status.Orphans), 1), contains(fmt.Sprint(status.Orphans), v1alpha1.OriginDeclared, "/mesos/static"))
		})
	})

	step(t, "an empty store converges with no write", func(t *testing.T) {
		s.Pacer.Kill()
		harness.Must(t, s.Pacer.Wipe())
		harness.Must(t, s.Pacer.Start())
		s.follows(t, s.Marathon.AppIDs()...)
		s.staysQuiet(t, 3)
	})
}

func TestAppDeletedWhilePacerWasDown(t *testing.T) {
	s := startSite(t, harness.StackOptions{})
	s.publish(t, webApps(t, 3, 2)...)
	for i, name := range []string{"on the same store", "on an empty store"} {
		step(t, name, func(t *testing.T) {
			id := fmt.Sprint("/app-", i)
			path := s.path(id)
			harness.Must(t, errors.Join(s.Pacer.Stop(), s.Marathon.Delete(id)))
			if i == 1 {
				harness.Must(t, s.Pacer.Wipe())
			}
			harness.Must(t, s.Pacer.Start())
			s.gone(t, path, path+"_0_http")
			s.servicesLeft(t, 2-i)
			s.serves(t, "/app-2")
		})
	}
}

func TestHandWrittenService(t *testing.T) {
	s := startSite(t, harness.StackOptions{})
	empty := s.BigIP.Dump()
	harness.Must(t, s.Marathon.Deploy(marathonsim.App{ID: "/plain", Instances: 2}))
	at, tasks := harness.Address(t), s.Marathon.Tasks("/plain")
	service := handWritten("static", at, tasks)
	edit := func(t *testing.T, change func(*v1alpha1.LoadBalancerServiceSpec)) {
		harness.Eventually(t, "an edit", func() error {
			if err := s.Pacer.Client().Get(t.Context(), client.ObjectKeyFromObject(service), service); err != nil {
				return err
			}
			change(&service.Spec)
			return s.Pacer.Client().Update(t.Context(), service)
		})
	}

	step(t, "create", func(t *testing.T) {
		s.create(t, service)
		answers(t, at.String(), tasks)
	})
	step(t, "edit", func(t *testing.T) {
		at = harness.Address(t)
		edit(t, func(spec *v1alpha1.LoadBalancerServiceSpec) { *spec = handWritten("static", at, tasks[:1]).Spec })
		answers(t, at.String(), tasks[:1])
	})
	step(t, "take the members from an app", func(t *testing.T) {
		edit(t, func(spec *v1alpha1.LoadBalancerServiceSpec) {
			spec.MemberSets, spec.Declared.MembersFrom = nil, &v1alpha1.MembersFrom{App: "/plain"}
		})
		harness.Must(t, s.Marathon.Scale("/plain", 3))
		answers(t, at.String(), s.Marathon.Tasks("/plain"))
	})
	step(t, "delete", func(t *testing.T) {
		harness.Must(t, s.Pacer.Client().Delete(t.Context(), service))
		harness.Eventually(t, "an empty device", func() error { return same("the device", s.BigIP.Dump(), empty) })
	})
}

func TestSamples(t *testing.T) {
	s := startSite(t, harness.StackOptions{BigIP: bigipsim.Options{NoTraffic: true}})
	root, err := harness.Root()
	harness.Must(t, err)
	each := func(pattern string, use func(text []byte)) {
		paths, err := filepath.Glob(filepath.Join(root, "config", "samples", pattern))
		if err != nil || len(paths) == 0 {
			t.Fatalf("no sample is named %s: %v", pattern, err)
		}
		for _, path := range paths {
			text, err := os.ReadFile(path)
			harness.Must(t, err)
			use(text)
		}
	}
	each("apps/*.json", func(text []byte) { harness.Must(t, s.Marathon.DeployJSON(text)) })
	s.follows(t, s.Marathon.AppIDs()...)
	each("*.yaml", func(text []byte) {
		var kind metav1.TypeMeta
		if harness.Must(t, yaml.Unmarshal(text, &kind)); kind.Kind == "LoadBalancerService" {
			service := &v1alpha1.LoadBalancerService{}
			harness.Must(t, yaml.UnmarshalStrict(text, service))
			s.create(t, service)
		} else if kind.Kind == "Rollout" {
			ro := &v1alpha1.Rollout{}
			harness.Must(t, yaml.UnmarshalStrict(text, ro))
			harness.Must(t, s.Pacer.Client().Create(t.Context(), ro))
			_, err := strategy.PreviewOf(ro, strategy.Options{Labels: labels.Options{Partitions: []string{harness.Partition}}}, time.Now())
			harness.Must(t, err)
		}
	})
	harness.Eventually(t, "the app's tasks in the second pool", func() error {
		return harness.HasMembers(s.BigIP, "/mesos/shop_web_internal", s.Marathon.Tasks("/shop/web"))
	})
}
