package strategy

import (
	"fmt"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

// counts is all that a method sees.
type counts struct {
	wanted, marginPercent int
	// makeWay is how many tasks crossover gives up beyond its margin.
	makeWay int
	// exists says that the new app is in Marathon, and happy counts its happy tasks.
	exists bool
	happy  int
	// old counts the tasks that are to go, drained or not. dying are those already being killed.
	old, dying int
}

// quota is a method's answer.
type quota struct {
	// start lets the new app be created, or grow.
	start bool
	// drain is how many old tasks should be out of service, counted from the worst.
	drain int
	// promise is how many tasks must be serving before one is killed.
	promise int
}

// applyMethod leaves the steps of canary and bluegreen to pace.
func applyMethod(method v1alpha1.Method, c counts) (quota, error) {
	v := quota{start: true, drain: c.old}
	switch method {
	case v1alpha1.MethodBrutal:
	case v1alpha1.MethodDown:
		v.start = false
	case v1alpha1.MethodDownThenUp:
		v.start = c.old+c.dying == 0
	case v1alpha1.MethodUpThenDown:
		v.promise = c.wanted
		if !c.exists || c.happy < c.wanted {
			v.drain = 0
		}
	case v1alpha1.MethodCanary:
		v.promise = c.wanted
		if c.happy < c.wanted {
			v.drain = max(c.old-c.wanted, 0)
		}
	case v1alpha1.MethodBlueGreen:
		v.promise = c.wanted
		if c.happy < c.wanted {
			v.drain = min(c.happy, max(c.happy+c.old-c.wanted, 0))
		}
	case v1alpha1.MethodCrossover:
		if c.marginPercent < 1 || c.marginPercent > 100 {
			return quota{}, fmt.Errorf("marginPercent is %d, but must be from 1 to 100", c.marginPercent)
		}
		v.promise = share(c.wanted, c.marginPercent) - c.makeWay
		v.drain = max(c.old-max(v.promise-c.happy, 0), 0)
	default:
		return quota{}, fmt.Errorf("there is no method %q", method)
	}
	return v, nil
}

// share is a percentage of n, rounded up. Floating point would make 55% of 100 into 56.
func share(n, percent int) int { return (n*percent + 99) / 100 }

// nextBlueGreenSize grows the new colour by half, and to its full size once it would match the old.
func nextBlueGreenSize(size, old, wanted int) int {
	next := max(size+(size+1)/2, 1)
	if next >= old {
		return wanted
	}
	return min(next, wanted)
}

// canaryWeight holds the share of traffic down to what the happy tasks can carry. It is never 0,
// as a device does not say whether a member without traffic is up.
func canaryWeight(stepWeight, happy, wanted int) int {
	if happy >= share(wanted, stepWeight) {
		return stepWeight
	}
	return max(100*happy/wanted, 1)
}
