package settings

import (
	"errors"
	"strconv"
	"strings"
	"time"
)

// Defaults says what is merged under every app, and how fast a change spreads.
type Defaults struct {
	Dir        string
	MaxRolling int

	// Rate is in starts a minute.
	Rate float64
}

func (d *Defaults) declare(s *Set) {
	s.section = "Shared defaults"
	s.text(&d.Dir, "defaults-dir", "", "`directory` of JSON or YAML files whose fields are merged under the app of every Rollout")
	d.Rate = 1
	s.add((*rateValue)(&d.Rate), "defaults-rate", "how many Rollouts a minute may start on changed defaults; 0.1 is one in ten minutes")
	s.count(&d.MaxRolling, "defaults-max-rolling", 2, "how many Rollouts may be rolling out changed defaults at once")
}

// Validate implements Group.
func (d *Defaults) Validate() error {
	if d.MaxRolling < 1 {
		return errors.New("--defaults-max-rolling must be at least 1")
	}
	return nil
}

// Spacing is the time from one start to the next.
func (d *Defaults) Spacing() time.Duration {
	return time.Duration(float64(time.Minute) / d.Rate)
}

// rateValue is a number of times a minute.
type rateValue float64

func (v *rateValue) Set(text string) error {
	rate, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if inRange := rate >= 0.0001 && rate <= 60000; err != nil || !inRange {
		return errors.New("must be a number from 0.0001 to 60000, such as 0.5 or 10")
	}
	*v = rateValue(rate)
	return nil
}
func (v *rateValue) String() string { return strconv.FormatFloat(float64(*v), 'f', -1, 64) }
func (*rateValue) Type() string     { return "number" }
