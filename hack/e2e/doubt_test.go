package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"testing"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/hack/harness"
	marathonsim "github.com/pacer-lb/pacer/hack/sim/marathon"
)

// try runs a command that may exit with any code.
func try(t *testing.T, s site, args ...string) harness.Result {
	t.Helper()
	result, err := s.Pacer.Exec(args...)
	harness.Must(t, err)
	return result
}

func TestWhatStillAnswersIsNotGone(t *testing.T) {
	s := startSite(t, harness.StackOptions{Args: []string{"--health-check"}})
	s.publish(t, webApps(t, 6, 2)...)
	allUp := func(t *testing.T, id string) {
		harness.Eventually(t, "the members to be up", func() error { return same("members", s.service(t, id).Status.Members, "2/2") })
	}
	for _, id := range s.Marathon.AppIDs() {
		allUp(t, id)
	}
	s.rest(t)

	step(t, "every task reads as unfit", func(t *testing.T) {
		for _, wrong := range []marathonsim.Misreport{marathonsim.AllStaging, marathonsim.NoPorts, marathonsim.AllUnhealthy} {
			s.Marathon.SetFault(func(marathonsim.Request) marathonsim.Fault { return marathonsim.Fault{Misreport: wrong} })
			s.balancerCondition(t, v1alpha1.ConditionDegraded, v1alpha1.ReasonRemovalHeld, "12 members")
			s.Marathon.SetFault(nil)
			s.holds(t, 0)
		}
		s.staysQuiet(t, 1)
	})

	step(t, "one app vanishes and still answers", func(t *testing.T) {
		tasks, path := s.Marathon.Tasks("/app-0"), s.path("/app-0")
		s.conceal("/app-0")
		s.holds(t, 1)
		s.staysQuiet(t, 2)
		s.serves(t, "/app-0")

		harness.Must(t, errors.Join(s.Marathon.SetServing(tasks[0].ID, false), s.Marathon.SetServing(tasks[1].ID, false)))
		s.gone(t, path)
		s.holds(t, 0)
	})

	step(t, "Marathon's check fails for a whole pool", func(t *testing.T) {
		for _, task := range s.Marathon.Tasks("/app-1") {
			harness.Must(t, s.Marathon.SetHealth(task.ID, marathonsim.Unhealthy))
		}
		harness.Eventually(t, "the last members to stay", func() error {
			return contains(fmt.Sprint(s.service(t, "/app-1").Status.Source), "LastMembersFailing")
		})
		harness.Must(t, s.Pacer.WaitVerifies(1))
		_, err := harness.Get("http://" + s.address("/app-1") + "/")
		harness.Must(t, err)
	})

	step(t, "an agent is not clear because Marathon lists nothing", func(t *testing.T) {
		host := s.Marathon.Tasks("/app-2")[0].Host
		s.Marathon.Hide(s.Marathon.AppIDs()...)
		s.holds(t, 5)
		result := try(t, s, "agent", "drain", host, "--wait", "--timeout", "3s")
		harness.Must(t, errors.Join(same("the exit code", result.Code, 3), contains(result.Stdout+result.Stderr, "a load balancer still has")))
	})
}

func TestAnotherClusterWaitsForAPerson(t *testing.T) {
	const first, second = "11111111-8d0b-4c57-9a31-5be2f0c7d4aa-0000", "22222222-8d0b-4c57-9a31-5be2f0c7d4aa-0000"
	s := startSite(t, harness.StackOptions{Marathon: marathonsim.Options{FrameworkID: first}})
	app := webApp(t, "/web", 2)
	s.publish(t, app)
	other, err := marathonsim.Start(marathonsim.Options{FrameworkID: second})
	harness.Must(t, err)
	t.Cleanup(other.Close)
	harness.Must(t, other.Deploy(webApp(t, "/web", 3), webApp(t, "/theirs", 1)))
	s.rest(t)

	harness.Must(t, s.Pacer.Stop())
	s.setFlag("--marathon", "--marathon", other.URL())
	s.BigIP.ResetRequests()
	harness.Must(t, s.Pacer.Start())
	s.balancerCondition(t, v1alpha1.ConditionMarathonFresh, "OtherCluster", "Marathon "+second, "follows "+first, "pacer follow "+second)
	s.staysQuiet(t, 2)
	s.servicesLeft(t, 1)
	harness.Must(t, contains(try(t, s, "status").Stdout, "OtherCluster", second, first))
	harness.Must(t, same("the exit code for a wrong id", try(t, s, "follow", "third").Code, 1))

	s.Pacer.Run(t, "follow", second)
	s.balancerCondition(t, v1alpha1.ConditionMarathonFresh, "Fresh")
	s.servicesLeft(t, 2)
	harness.Eventually(t, "the other cluster's tasks to join", func() error {
		members := s.service(t, "/web").Spec.MemberSets[0].Members
		joined := slices.ContainsFunc(members, func(m v1alpha1.Member) bool { return m.TaskID == other.Tasks("/web")[0].ID })
		return errors.Join(same("joined", joined, true), s.reason("/web", v1alpha1.ReasonApplied))
	})
}

func TestANewStoreHoldsAVanishedAppThatStillAnswers(t *testing.T) {
	s := startSite(t, harness.StackOptions{})
	s.publish(t, webApps(t, 2, 1)...)
	s.serves(t, "/app-0")
	harness.Must(t, errors.Join(s.Pacer.Stop(), s.Pacer.Wipe()))
	s.conceal("/app-0")
	harness.Must(t, s.Pacer.Start())
	s.holds(t, 1)
	harness.Must(t, s.Pacer.WaitVerifies(2))
	s.serves(t, "/app-0")
}

// conceal has Marathon deny an app whose tasks run on.
func (s site) conceal(id string) {
	s.Marathon.SetFault(func(r marathonsim.Request) marathonsim.Fault {
		if r.Path == "/v2/apps"+id {
			return marathonsim.Fault{Status: http.StatusNotFound, Body: fmt.Sprintf(`{"message":"App '%s' does not exist"}`, id)}
		}
		return marathonsim.Fault{}
	})
	s.Marathon.Hide(id)
}
