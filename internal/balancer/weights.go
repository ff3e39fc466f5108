package balancer

import (
	"cmp"
	"math"
	"slices"
)

// WeightRange bounds the weight of a split's heaviest member.
type WeightRange struct{ Least, Most int }

// How far, in points, a group's share may be off. Weights that are in place get more room, so that one more pod does not rewrite them all.
const (
	newTolerance  = 0.2
	keptTolerance = 0.5
)

// group is members that should weigh the same.
type group struct {
	members []*Member
	// carriers are the members that the share is divided over. The others are down.
	carriers []*Member
	share    float64
}

// weigh gives each group its share with whole weights. It prefers the weights in place, and then the
// smallest that fit, since a device may serve large ratios in long bursts.
func weigh(groups []*group, pool Pool, limits WeightRange) {
	var carrying []*group
	total, heaviest := 0.0, 0.0
	for _, g := range groups {
		if g.share == 0 || len(g.carriers) == 0 {
			g.set(int(min(math.Ceil(g.share), 1)))
			continue
		}
		carrying = append(carrying, g)
		total += g.share
		heaviest = max(heaviest, g.each())
	}
	if len(carrying) == 0 {
		return
	}
	try := func(tolerance float64, weightOf func(*group) int) bool {
		weights, sum := make([]int, len(carrying)), 0
		for i, g := range carrying {
			weights[i] = weightOf(g)
			sum += weights[i] * len(g.carriers)
		}
		if top := slices.Max(weights); slices.Min(weights) < 1 || top < limits.Least || top > limits.Most {
			return false
		}
		for i, g := range carrying {
			got, want := 100*float64(weights[i]*len(g.carriers))/float64(sum), 100*g.share/total
			if math.Abs(got-want) > tolerance {
				return false
			}
		}
		for i, g := range carrying {
			g.set(weights[i])
		}
		return true
	}
	if try(keptTolerance, func(g *group) int { return g.inPlace(pool) }) {
		return
	}
	for top := max(limits.Least, 1); top <= limits.Most; top += 1 + top/256 {
		if try(newTolerance, func(g *group) int { return max(1, int(math.Round(float64(top)*g.each()/heaviest))) }) {
			return
		}
	}
	for _, g := range carrying {
		g.spread(max(1, int(math.Round(float64(limits.Most)*g.share/heaviest))), pool)
	}
}

func (g *group) each() float64 { return g.share / float64(len(g.carriers)) }

func (g *group) set(weight int) {
	for _, m := range g.members {
		m.Weight = weight
	}
}

// inPlace is the weight that the device gives the group's members, or 0 if it gives them several.
func (g *group) inPlace(pool Pool) (weight int) {
	for _, m := range g.members {
		seen, present := pool[m.Address]
		weight = cmp.Or(weight, seen.Weight)
		if present && (seen.Weight == 0 || seen.Weight != weight) {
			return 0
		}
	}
	return weight
}

// spread is for a range too narrow for equal weights. With less to give than members, some get none.
func (g *group) spread(sum int, pool Pool) {
	g.set(sum / len(g.carriers))
	slices.SortStableFunc(g.carriers, func(a, b *Member) int {
		x, y := pool[a.Address], pool[b.Address]
		return cmp.Or(cmp.Compare(y.Health, x.Health), cmp.Compare(y.Weight, x.Weight))
	})
	for _, m := range g.carriers[:sum%len(g.carriers)] {
		m.Weight++
	}
}
