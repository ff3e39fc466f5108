package e2e

import (
	"errors"
	"net/netip"
	"path/filepath"
	"strings"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/hack/harness"
	marathonsim "github.com/pacer-lb/pacer/hack/sim/marathon"
)

func TestAnOldBackupOnANewStoreChangesNoDevice(t *testing.T) {
	onEachDriver(t, func(t *testing.T, s balancerUnderTest) {
		const allowed, share = "127.0.0.0", "share for Kubernetes from 0% to 50%"
		s.run(t, "/hardened")
		s.run(t, "/shifted")
		s.editService(t, "/hardened", func(spec *v1alpha1.LoadBalancerServiceSpec) { spec.Declared = spec.Generated.DeepCopy() })
		s.Pacer.Run(t, "shift", "/shifted", "--service", "shop/web", "--kubernetes", "50", "--force")

		at, tasks := harness.Address(t), s.Marathon.Tasks("/hardened")
		only := func(task marathonsim.Task) []v1alpha1.MemberSet {
			member := netip.MustParseAddrPort(task.Addrs[0])
			return []v1alpha1.MemberSet{{Name: "static", Members: []v1alpha1.Member{{Address: member.Addr().String(), Port: int32(member.Port())}}}}
		}
		static := &v1alpha1.LoadBalancerService{}
		static.Name, static.Spec.Declared, static.Spec.MemberSets = "static", s.service(t, "/hardened").Spec.Declared, only(tasks[0])
		settings := static.Spec.Declared
		settings.Name, settings.AppPort, settings.Listener.Address, settings.Listener.Port = "static", nil, at.Addr().String(), int32(at.Port())
		harness.Must(t, s.Pacer.Client().Create(t.Context(), static))
		answers(t, at.String(), tasks[:1])
		backup := filepath.Join(s.Pacer.Dir, "backup.json")
		s.Pacer.Run(t, "backup", backup)

		s.Pacer.Run(t, "shift", "/shifted", "--kubernetes", "0", "--force")
		s.editService(t, "/hardened", func(spec *v1alpha1.LoadBalancerServiceSpec) {
			spec.Declared.Listener.AllowedSources = []string{allowed + "/8"}
		})
		harness.Eventually(t, "the static member to be replaced", func() error {
			err := s.Pacer.Client().Get(t.Context(), client.ObjectKeyFromObject(static), static)
			static.Spec.MemberSets = only(tasks[1])
			return errors.Join(err, s.Pacer.Client().Update(t.Context(), static))
		})
		answers(t, at.String(), tasks[1:])
		s.becomes(t, "/hardened", v1alpha1.ReasonApplied)

		// With Marathon away there is no object yet, so no report that the restore could go by.
		harness.Must(t, s.Marathon.SetDown(0, true))
		s.loseStore(t)
		s.Pacer.Run(t, "restore", backup)
		harness.Must(t, s.Marathon.SetDown(0, false))
		withholds := func(t *testing.T, words ...string) {
			t.Helper()
			harness.Eventually(t, "changes to be withheld", func() error {
				result, err := s.Pacer.Exec("accept", "--dry-run")
				return errors.Join(err, contains(result.Stdout, words...))
			})
		}

		step(t, "the device keeps what is newer, also after a restart", func(t *testing.T) {
			harness.Must(t, s.Pacer.Restart())
			harness.Must(t, s.Pacer.WaitVerifies(2))
			harness.Must(t, contains(s.config(t), allowed))
			answers(t, at.String(), tasks[1:])
			withholds(t, allowed, share, "the backup's static members")
		})

		step(t, "a shift is not withheld", func(t *testing.T) {
			s.Pacer.Run(t, "shift", "/shifted", "--kubernetes", "20", "--force")
			harness.Eventually(t, "the hold to end", func() error { return same("inherited", s.service(t, "/shifted").Status.Inherited(), false) })
		})

		step(t, "the backup wins when it is told to", func(t *testing.T) {
			s.Pacer.Run(t, "restore", backup, "--overwrite")
			answers(t, at.String(), tasks[:1])
			harness.Eventually(t, "the hold to end", func() error {
				balancers, err := s.Pacer.Balancers()
				return errors.Join(err, same("inherited", balancers[0].Status.Inherited, nil))
			})
			harness.Eventually(t, "the allow-list to go", func() error { return same("it is there", strings.Contains(s.config(t), allowed), false) })
		})
	})
}
