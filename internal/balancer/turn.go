package balancer

import "context"

// TurnTaker is a Driver whose device takes one write at a time, so that services must share its time.
type TurnTaker interface {
	// ApplyTurn is Apply, but may stop short when the Turn tells it to. The report then says Yielded.
	ApplyTurn(ctx context.Context, name, why string, turn Turn) Report
}

// Turn is one service's share of a device's time.
type Turn interface {
	// Yield is asked wherever the driver could stop, and reports whether another service should go first.
	// removing says that the next write takes a member out, or must come before one that does.
	Yield(removing bool) bool
	// Overdue reports whether the service has been at its members for so long that its settings and drains must not wait for their end.
	Overdue() bool
}

// WholeTurn never ends.
type WholeTurn struct{}

// Yield implements Turn.
func (WholeTurn) Yield(bool) bool { return false }

// Overdue implements Turn.
func (WholeTurn) Overdue() bool { return false }
