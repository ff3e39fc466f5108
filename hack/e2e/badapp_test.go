package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"testing"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/hack/harness"
)

func TestOneBadApp(t *testing.T) {
	s := startSite(t, harness.StackOptions{})

	t.Run("F06 bad label", func(t *testing.T) {
		s.publish(t, webApp(t, "/a", 2), webApp(t, "/b", 2))
		path, address := s.path("/a"), s.address("/a")
		s.relabel(t, "/a", "F5_0_PORT", "eighty")
		s.scale(t, "/b", 3)
		harness.Eventually(t, "the label to be named", func() error { return s.reason("/a", v1alpha1.ReasonInvalidLabel, "F5_0_PORT", "eighty") })
		harness.Must(t, s.Marathon.Scale("/a", 3))
		harness.Eventually(t, "the members to follow", func() error { return harness.HasMembers(s.BigIP, path, s.Marathon.Tasks("/a")) })
		answers(t, address, s.Marathon.Tasks("/a"))
		s.metricIs(t, 1, "pacer_label_problems")
	})

	t.Run("F07 refused by the device", func(t *testing.T) {
		secure := webApp(t, "/secure", 2)
		secure.Labels["F5_0_SSL_PROFILE"] = "Common/shop"
		path := "/mesos/secure_" + secure.Labels["F5_0_PORT"]
		s.BigIP.OnChange(func() {
			if virtual, ok := s.BigIP.Virtual(path); ok && !slices.Contains(virtual.Profiles, "/Common/shop") {
				t.Errorf("%s exists without TLS: %v", path, virtual.Profiles)
			}
		})
		defer s.BigIP.OnChange(nil)
		harness.Must(t, s.Marathon.Deploy(secure))
		harness.Eventually(t, "the device's refusal", func() error { return s.reason("/secure", v1alpha1.ReasonRefused, "/Common/shop", "not found") })
		s.publish(t, webApp(t, "/next", 2))
		s.serves(t, "/next")

		// Each verify tries again. Beyond that, a wait that doubles from 100 ms leaves room for few tries.
		extraTries := func() float64 {
			tries, err := s.Pacer.Metric("pacer_device_errors_total", "kind", "refused")
			harness.Must(t, err)
			verifies, err := s.Pacer.Metric("pacer_device_verifies_total")
			harness.Must(t, err)
			return tries - verifies
		}
		before := extraTries()
		harness.Must(t, s.Pacer.WaitVerifies(3))
		if tries := extraTries() - before; tries > 8 {
			t.Errorf("%v tries between verifies is no backoff", tries)
		}

		harness.Must(t, s.BigIP.AddProfile("client-ssl", "/Common/shop"))
		s.follows(t, "/secure")
		mustVirtual(t, s.BigIP, path)
	})

	t.Run("F18 address already taken", func(t *testing.T) {
		s.publish(t, webApp(t, "/mover", 2))
		old, taken := s.address("/mover"), harness.Address(t)
		harness.Must(t, s.BigIP.AddPartition("other", 0))
		s.byHand(t, http.MethodPost, "ltm/virtual", "", fmt.Sprintf(`{"name":"theirs","partition":"other","ipProtocol":"tcp","destination":"/other/%s"}`, taken))
		theirs := s.BigIP.Dump("/other/theirs")

		s.relabel(t, "/mover", "F5_0_BIND_ADDR", taken.Addr().String(), "F5_0_PORT", strconv.Itoa(int(taken.Port())))
		harness.Eventually(t, "the refusal", func() error { return s.reason("/mover", v1alpha1.ReasonConflict, "/other/", taken.Addr().String()) })
		answers(t, old, s.Marathon.Tasks("/mover"))
		service := s.service(t, "/mover")
		if report := service.Status.Devices[0]; report.AppliedGeneration >= service.Generation {
			t.Errorf("generation %d counts as applied", report.AppliedGeneration)
		}
		harness.Must(t, errors.Join(same("the address", service.Status.Address, old), same("their virtual server", s.BigIP.Dump("/other/theirs"), theirs)))

		s.byHand(t, http.MethodDelete, "ltm/virtual", "/other/theirs", "")
		s.follows(t, "/mover")
		s.serves(t, "/mover")
	})

	t.Run("two services swap addresses", func(t *testing.T) {
		left, right := webApp(t, "/left", 1), webApp(t, "/right", 1)
		s.publish(t, left, right)
		left.Labels, right.Labels = right.Labels, left.Labels
		s.publish(t, left, right)
		s.serves(t, "/left")
		s.serves(t, "/right")
	})
}
