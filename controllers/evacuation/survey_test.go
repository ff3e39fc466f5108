package evacuation

import (
	"errors"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	marathonsim "github.com/pacer-lb/pacer/hack/sim/marathon"
)

func TestAHostIsNotCalledClearOnAGuess(t *testing.T) {
	t.Parallel()
	sideBySide(t, map[string]func(*testing.T){
		"a name must be in DNS": func(t *testing.T) {
			w := newWorld(t, marathonsim.Options{})
			w.drain(second)
			w.drain("agnet-2.mesos.test")
			w.start()
			w.shows(second, v1alpha1.ReasonNeverUsed)
			w.shows("agnet-2.mesos.test", v1alpha1.ReasonUnknownHost, "DNS has no address")
		},
		"an address finds a host that has only pods": func(t *testing.T) {
			w := newWorld(t, marathonsim.Options{})
			w.podOn(first)
			w.drain("127.1.0.1")
			w.start()
			w.shows("127.1.0.1", v1alpha1.ReasonBlocked, "/shop/pod")
		},
		"an address may be that of a host that is not in DNS": func(t *testing.T) {
			w := newWorld(t, marathonsim.Options{})
			w.podOn("unlisted")
			w.drain("127.1.0.1")
			w.start()
			w.shows("127.1.0.1", v1alpha1.ReasonUnknownHost, "it may be unlisted")
		},
		"a repeated request is answered from a new listing": func(t *testing.T) {
			w := newWorld(t, marathonsim.Options{})
			w.drain(first)
			w.start()
			w.shows(first, v1alpha1.ReasonNeverUsed)
			w.podOn(first)
			e := evacuationOf(first)
			read := func() { w.must(w.store.Get(t.Context(), client.ObjectKeyFromObject(e), e)) }
			w.until(func() error {
				read()
				e.Spec.RequestedAt = new(metav1.NowMicro())
				return w.store.Update(t.Context(), e)
			})
			w.until(func() error {
				if read(); e.Status.ObservedGeneration < e.Generation {
					return errors.New("the request has no answer")
				}
				return nil
			})
			if isClear(e.Status) {
				t.Errorf("the answer is %+v", e.Status)
			}
		},
	})
}

func TestAFarWindowIsSurveyedSeldom(t *testing.T) {
	now := time.Now()
	for until, want := range map[time.Duration]time.Duration{time.Hour: farInterval, 3 * time.Second: 3 * time.Second, -time.Hour: surveyInterval} {
		e := &v1alpha1.Evacuation{Spec: v1alpha1.EvacuationSpec{NotBefore: &metav1.Time{Time: now.Add(until)}}}
		if got := nextSurvey([]*v1alpha1.Evacuation{e}, now); got != want {
			t.Errorf("due in %s: got %s, want %s", until, got, want)
		}
	}
}
