package haproxy

import (
	"context"

	"github.com/pacer-lb/pacer/haproxy/conf"
	"github.com/pacer-lb/pacer/internal/balancer"
)

// switchChanges lists what the service's switch asks for. With no switch the record stands, so a lost store enables nothing.
func switchChanges(w *want, have *conf.Service) []balancer.Change {
	var field balancer.Field
	switch {
	case w == nil || have == nil || w.leaving:
		return nil
	case !have.Disabled && w.Switch.Disables():
		field = balancer.Field{Name: "state", Before: "enabled", After: "disabled"}
	case have.Disabled && w.Switch.Enables():
		field = balancer.Field{Name: "state", Before: "disabled", After: "enabled"}
	default:
		return nil
	}
	return []balancer.Change{{Action: balancer.Update, Kind: "backend", Name: have.Proxy.Name, Fields: []balancer.Field{field}}}
}

// followSwitch reloads the settings that the service has, so that it works even while new ones are refused.
func (j *job) followSwitch(ctx context.Context) error {
	st := j.state.lock()
	have := st.applied[j.name]
	changes := switchChanges(st.active(j.name), have)
	j.state.unlock()
	if len(changes) == 0 {
		return nil
	}
	next := *have
	next.Disabled = !have.Disabled
	j.state.with(func(st *state) {
		st.applied[j.name] = &next
		st.outdated = true
	})
	err := j.repair(ctx)
	if j.state.phase().outdated { // It was not loaded.
		j.state.with(func(st *state) { st.applied[j.name] = have })
		return err
	}
	j.made = append(j.made, changes...)
	j.audit.record(ctx, j.name, j.why, changes[0], nil)
	return err
}
