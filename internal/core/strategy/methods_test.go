package strategy

import (
	"fmt"
	"testing"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

func TestBounceVectors(t *testing.T) {
	const yes, no = true, false
	for _, c := range []struct {
		method         v1alpha1.Method
		wanted, margin int
		exists         bool
		happy, old     int
		create         bool
		drain          int
	}{
		{"brutal", 5, 100, no, 0, 5, yes, 5},
		{"brutal", 5, 100, yes, 2, 3, no, 3},
		{"upthendown", 5, 100, no, 0, 5, yes, 0},
		{"upthendown", 5, 100, yes, 4, 5, no, 0},
		{"upthendown", 5, 100, yes, 5, 5, no, 5},
		{"upthendown", 5, 100, yes, 6, 5, no, 5}, // PaaSTA drains none.
		{"upthendown", 5, 50, yes, 3, 5, no, 0},
		{"upthendown", 0, 100, no, 0, 3, yes, 0},
		{"upthendown", 0, 100, yes, 0, 3, no, 3},
		{"crossover", 5, 100, no, 0, 5, yes, 0},
		{"crossover", 5, 100, no, 0, 8, yes, 3},
		{"crossover", 5, 100, yes, 3, 5, no, 3},
		{"crossover", 5, 100, yes, 3, 2, no, 0},
		{"crossover", 5, 100, yes, 6, 2, no, 2},
		{"crossover", 3, 66, yes, 0, 3, no, 1},
		{"crossover", 3, 67, yes, 0, 3, no, 0},
		{"crossover", 10, 80, no, 0, 10, yes, 2},
		{"crossover", 1, 1, yes, 0, 1, no, 0},
		{"crossover", 500, 95, yes, 100, 400, no, 25},
		{"crossover", 100, 55, yes, 0, 100, no, 45}, // PaaSTA drains 44.
		{"crossover", 0, 100, no, 0, 3, yes, 3},
		{"downthenup", 5, 100, no, 0, 5, no, 5},
		{"downthenup", 5, 100, no, 0, 0, yes, 0},
		{"downthenup", 5, 100, yes, 0, 2, no, 2},
		{"down", 5, 100, no, 0, 4, no, 4},
	} {
		v, err := applyMethod(c.method, counts{wanted: c.wanted, marginPercent: c.margin, exists: c.exists, happy: c.happy, old: c.old})
		if create := v.start && !c.exists; err != nil || create != c.create || v.drain != c.drain {
			t.Errorf("%+v: create %t, drain %d, error %v", c, create, v.drain, err)
		}
	}
	for _, margin := range []int{0, 110} {
		if _, err := applyMethod("crossover", counts{wanted: 5, marginPercent: margin, exists: true, old: 5}); err == nil {
			t.Errorf("a margin of %d%% was accepted", margin)
		}
	}
}

// Each round is the new size, the old size and the tasks killed, as Marathon sees them.
func TestBlueGreenRounds(t *testing.T) {
	for wanted, rounds := range map[int]string{
		1:  "(1,1,1)",
		2:  "(1,2,1)(2,1,1)",
		3:  "(1,3,1)(2,2,1)(3,1,1)",
		5:  "(1,5,1)(2,4,1)(3,3,1)(5,2,2)",
		10: "(1,10,1)(2,9,1)(3,8,1)(5,7,2)(10,5,5)",
		20: "(1,20,1)(2,19,1)(3,18,1)(5,17,2)(8,15,3)(12,12,4)(20,8,8)",
	} {
		w := deployed(t, v1alpha1.MethodBlueGreen, wanted)
		got := ""
		w.beforeWrites = func(writes []Write) {
			for _, write := range writes {
				if write.Verb == Kill {
					got += fmt.Sprintf("(%d,%d,%d)", w.app("/web-green").Instances, write.From, len(write.Tasks))
				}
			}
		}
		w.define(2)
		if w.finish(); got != rounds {
			t.Errorf("%d tasks: got %s, want %s", wanted, got, rounds)
		}
	}
}

func TestBlueGreenEndsWhateverTheSizes(t *testing.T) {
	for _, c := range []struct{ old, wanted, initial int32 }{{3, 3, 9}, {3, 0, 1}, {9, 2, 1}, {2, 9, 1}} {
		w := deployed(t, v1alpha1.MethodBlueGreen, int(c.old))
		w.ro.Spec.Instances, w.ro.Spec.BlueGreen.InitialInstances = &c.wanted, &c.initial
		w.beforeWrites = func(writes []Write) {
			for _, write := range writes {
				if write.App == "/web-green" && write.To > int(c.wanted) {
					t.Errorf("%+v: %s", c, write)
				}
			}
		}
		w.define(2)
		w.finish()
		w.expectOnly("/web-green", int(c.wanted))
	}
}

func TestACanaryTaskNeverCarriesMoreThanItsShare(t *testing.T) {
	for _, c := range []struct{ step, happy, wanted, weight int }{
		{50, 0, 10, 1}, {50, 1, 10, 10}, {50, 4, 10, 40}, {50, 5, 10, 50}, {10, 1, 3, 10}, {50, 1, 3, 33}, {100, 9, 10, 90},
	} {
		if got := canaryWeight(c.step, c.happy, c.wanted); got != c.weight {
			t.Errorf("%+v: got %d", c, got)
		}
	}
}
