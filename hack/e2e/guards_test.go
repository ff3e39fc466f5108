package e2e

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/hack/harness"
	marathonsim "github.com/pacer-lb/pacer/hack/sim/marathon"
)

func (s site) misspell(t *testing.T, id, right, wrong string) {
	t.Helper()
	app, _ := s.Marathon.App(id)
	labels := maps.Clone(app.Labels)
	labels[wrong] = labels[right]
	delete(labels, right)
	harness.Must(t, s.Marathon.SetLabels(id, labels))
}

// barred waits until a device has left out all of an app's tasks because of a guard.
func (s site) barred(t *testing.T, id string) {
	t.Helper()
	harness.Eventually(t, "the tasks to be kept out", func() error {
		svc, err := s.Pacer.Service(id)
		if err != nil || len(svc.Status.Devices) == 0 {
			return errors.Join(err, errors.New("no report"))
		}
		report := svc.Status.Devices[0]
		return errors.Join(same("members", report.Total, 0), contains(fmt.Sprint(report.Warnings), "guard that is not in force"))
	})
}

func TestLabelsFailClosed(t *testing.T) {
	s, balancers := newRolloutSite(t, harness.StackOptions{Args: []string{"--enable-rollouts"}})
	harness.Must(t, s.Pacer.Start())
	slip := func(right, wrong, message string) func(*testing.T) {
		return func(t *testing.T) {
			app := webApp(t, "/slip-"+strings.ToLower(strings.ReplaceAll(wrong, "_", "-")), 1)
			app.Labels["F5_0_SSL_PROFILE"], app.Labels["F5_0_ALLOWED_SOURCES"] = "Common/clientssl", "127.0.0.0/8"
			app.HealthPath = ""
			s.publish(t, app)
			path := s.path(app.ID)
			virtual, _ := s.BigIP.Virtual(path)
			s.misspell(t, app.ID, right, wrong)
			harness.Must(t, s.Marathon.Scale(app.ID, 2))
			harness.Eventually(t, "the slip to be named, and the members to follow", func() error {
				return errors.Join(s.reason(app.ID, v1alpha1.ReasonInvalidLabel, message), harness.HasMembers(s.BigIP, path, s.Marathon.Tasks(app.ID)))
			})
			after, _ := s.BigIP.Virtual(path)
			harness.Must(t, same("the virtual server", fmt.Sprint(after), fmt.Sprint(virtual)))
		}
	}
	sideBySide(t, map[string]func(*testing.T){
		"a slip in TLS":           slip("F5_0_SSL_PROFILE", "F5_0_SSL_PROFLE", "F5_0_SSL_PROFILE"),
		"a slip in the sources":   slip("F5_0_ALLOWED_SOURCES", "F5_0_ALLOWED_SOURCE", "F5_0_ALLOWED_SOURCES"),
		"a slip in the address":   slip("F5_0_BIND_ADDR", "F5_0_BIND_ADR", "F5_0_BIND_ADDR"),
		"a slip in the partition": slip("F5_PARTITION", "F5_PARTITON", "F5_PARTITION"),
		"a slip in the index":     slip("F5_0_SSL_PROFILE", "F5_1_SSL_PROFILE", "would lose its guard TLS"),
		"a slip in a partition's name": func(t *testing.T) {
			s.publish(t, webApp(t, "/capital", 1))
			path := s.path("/capital")
			s.relabel(t, "/capital", "F5_PARTITION", strings.ToUpper(harness.Partition))
			harness.Must(t, s.Marathon.Scale("/capital", 2))
			harness.Eventually(t, "the slip to be named, and the members to follow", func() error {
				return errors.Join(s.reason("/capital", v1alpha1.ReasonInvalidLabel, "did you mean"), harness.HasMembers(s.BigIP, path, s.Marathon.Tasks("/capital")))
			})
		},
		"a slip in a group's name": func(t *testing.T) {
			if !slices.Contains(balancers, onHAProxy) {
				t.Skip("HAProxy is not installed")
			}
			r := s.running(t, "/group", 1, "http", onHAProxy)
			s.relabel(t, "/group", "HAPROXY_GROUP", "extrnal")
			harness.Eventually(t, "the slip to be named", func() error { return s.reason("/group", v1alpha1.ReasonInvalidLabel, "did you mean") })
			r.servedBy(t, s.Marathon.Tasks("/group"))
		},
		"TLS that cannot be used": func(t *testing.T) {
			s.publish(t, webApp(t, "/plain", 1))
			s.relabel(t, "/plain", "F5_0_SSL_PROFILE", "clientssl")
			s.barred(t, "/plain")
			s.relabel(t, "/plain", "F5_0_SSL_PROFILE", "Common/clientssl")
			s.follows(t, "/plain")
		},
		"a login that pacer cannot ask for": func(t *testing.T) {
			if !slices.Contains(balancers, onHAProxy) {
				t.Skip("HAProxy is not installed")
			}
			s.running(t, "/login", 1, "http", onHAProxy)
			s.relabel(t, "/login", "HAPROXY_0_AUTH", "realm:user:hash")
			s.barred(t, "/login")
		},
		"a rollout that adds a guard": func(t *testing.T) {
			r := s.running(t, "/limited", 1, "http", balancers...)
			r.app.Labels["F5_0_ALLOWED_SOURCES"], r.app.Labels["HAPROXY_0_BACKEND_NETWORK_ALLOWED_ACL"] = "127.0.0.0/8", "127.0.0.0/8"
			s.Pacer.Run(t, r.deployLine(t, "2", "--wait")...)
			r.servedBy(t, r.runs(t, "2", 1))
		},
	})
}

func TestAnApprovalPinsThePort(t *testing.T) {
	s := startSite(t, harness.StackOptions{Args: []string{"--require-approval"}})
	app := webApp(t, "/shop", 1)
	web, admin := map[string]any{"name": "web", "port": 0}, map[string]any{"name": "admin", "port": 0}
	app.Network = marathonsim.HostNetwork
	app.Fields = map[string]any{"portDefinitions": []map[string]any{web, admin}}
	harness.Must(t, s.Marathon.Deploy(app))
	approved := func() (svc *v1alpha1.LoadBalancerService, err error) {
		all, err := s.Pacer.Services()
		i := slices.IndexFunc(all, func(svc v1alpha1.LoadBalancerService) bool { return svc.Spec.Source.PortIndex == 0 })
		if i < 0 {
			return nil, errors.Join(err, errors.New("no service yet"))
		}
		return &all[i], nil
	}
	harness.Eventually(t, "the approval", func() error {
		svc, err := approved()
		if err != nil {
			return err
		}
		patch := client.MergeFrom(svc.DeepCopy())
		svc.Spec.Declared = svc.Spec.Generated
		return s.Pacer.Client().Patch(t.Context(), svc, patch)
	})
	path := s.path("/shop")
	harness.Eventually(t, "the web port", func() error { return harness.HasMembers(s.BigIP, path, s.Marathon.Tasks("/shop")) })

	app.Fields["portDefinitions"] = []map[string]any{admin, web}
	harness.Must(t, s.Marathon.Deploy(app))
	harness.Eventually(t, "the web port, which is now the second", func() error {
		tasks := s.Marathon.Tasks("/shop")
		for i := range tasks {
			tasks[i].Addrs = tasks[i].Addrs[1:]
		}
		return harness.HasMembers(s.BigIP, path, tasks)
	})
}
