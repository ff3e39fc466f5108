package web

import (
	"fmt"
	"math"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

// bar is parts of a whole. It is drawn as SVG, as the page's policy allows no inline style.
type bar []part

type part struct {
	Name, Class string
	// Start and Width are in percent.
	Start, Width float64
	size         int
}

// Percent is the part's share in words. One that has a little never reads as none.
func (p part) Percent() string {
	if p.Width > 0 && p.Width < 1 {
		return "<1%"
	}
	return fmt.Sprintf("%.0f%%", p.Width)
}

// newBar is empty if no part has a size.
func newBar(parts ...part) bar {
	whole, start := 0, 0
	for _, p := range parts {
		whole += max(p.size, 0)
	}
	if whole == 0 {
		return nil
	}
	percent := func(size int) float64 { return math.Round(1e4*float64(size)/float64(whole)) / 100 }
	for i := range parts {
		size := max(parts[i].size, 0)
		parts[i].Start, parts[i].Width = percent(start), percent(size)
		start += size
	}
	return parts
}

// source is a member set.
type source struct {
	name       string
	weight     *int32
	up         int
	kubernetes bool
}

// shares divides the traffic as the weights do: sources with none share the rest by size, and one with no member up gets nothing.
func shares(sources []source, split *v1alpha1.SplitStatus) bar {
	sizes := make([]float64, len(sources))
	rest, unweighted := 100.0, 0
	for i, s := range sources {
		switch {
		case s.up == 0 || (s.kubernetes && split != nil):
		case s.weight != nil:
			sizes[i] = float64(*s.weight)
			rest -= sizes[i]
		default:
			unweighted += s.up
		}
	}
	sum := 100 - rest
	for i, s := range sources {
		if s.up > 0 && s.weight == nil && (!s.kubernetes || split == nil) {
			sizes[i] = max(rest, 0) * float64(s.up) / float64(unweighted)
			sum += sizes[i]
		}
	}

	const colours, scale = 4, 1e4
	pods, podsUp := 0.0, 0
	for _, s := range sources {
		if s.kubernetes && split != nil {
			pods, podsUp = float64(split.Percent), podsUp+s.up
		}
	}
	var parts []part
	for i, s := range sources {
		p := part{Name: s.name, Class: fmt.Sprint("series", i%colours)}
		if s.kubernetes && podsUp > 0 {
			p.size = int(scale * pods * float64(s.up) / float64(podsUp))
		} else if sum > 0 {
			p.size = int(scale * (100 - pods) * sizes[i] / sum)
		}
		parts = append(parts, p)
	}
	return newBar(parts...)
}
