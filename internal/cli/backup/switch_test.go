package backup

import (
	"testing"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

func TestARestoreKeepsAServiceOffAndOverrulesNoLaterSwitch(t *testing.T) {
	const off, on, none = v1alpha1.SwitchDisabled, v1alpha1.SwitchEnabled, v1alpha1.SwitchState("")
	for _, c := range []struct{ saved, stored, want v1alpha1.SwitchState }{
		{off, none, off}, {off, on, on}, {on, off, off}, {none, off, off}, {on, none, none},
	} {
		store, web := restored(t)
		turn := func(state v1alpha1.SwitchState) {
			web.Spec.Switch = nil
			if state != none {
				web.Spec.Switch = &v1alpha1.Switch{State: state}
			}
			must(t, store.Update(t.Context(), web))
		}
		turn(c.saved)
		b, err := Take(t.Context(), store)
		must(t, err)
		turn(c.stored)
		_, err = b.Restore(t.Context(), store, Options{})
		must(t, err)
		after := &v1alpha1.LoadBalancerService{}
		must(t, store.Fetch(t.Context(), webName, after))
		if got := after.Spec.Switch; got.Disables() != (c.want == off) || got.Enables() != (c.want == on) {
			t.Errorf("%q restored over %q: got %+v, want %q", c.saved, c.stored, got, c.want)
		}
	}
}
