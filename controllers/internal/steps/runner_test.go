package steps

import (
	"context"
	"fmt"
	"testing"

	"github.com/pacer-lb/pacer/internal/core/strategy"
	"github.com/pacer-lb/pacer/internal/core/workload"
)

type lastWrite struct {
	Marathon
	text string
}

func (m *lastWrite) Scale(_ context.Context, id workload.AppID, instances int, _ bool) error {
	m.text = fmt.Sprintf("scale %s to %d", id, instances)
	return nil
}

func (m *lastWrite) KillAndScale(_ context.Context, taskIDs []string, _ bool) error {
	m.text = fmt.Sprintf("kill %s", taskIDs)
	return nil
}

func TestAKillNeverAsksForFewerThanNoInstances(t *testing.T) {
	for instances, want := range map[int]string{1: "scale /web to 0", 2: "kill [a b]"} {
		marathon := &lastWrite{}
		kill := strategy.Write{Verb: strategy.Kill, App: "/web", From: instances, Tasks: []string{"a", "b"}}
		if err := (Runner{Marathon: marathon}).send(t.Context(), kill); err != nil || marathon.text != want {
			t.Errorf("with %d instances: got %q and %v, want %q", instances, marathon.text, err, want)
		}
	}
}
