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
	s.add(newValue(&d.Rate, 1, "number", parseRate), "defaults-rate",
		"how many Rollouts a minute may start on changed defaults; 0.1 is one in ten minutes")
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

func parseRate(text string) (float64, error) {
	rate, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if inRange := rate >= 0.0001 && rate <= 60000; err != nil || !inRange {
		return 0, errors.New("must be a number from 0.0001 to 60000, such as 0.5 or 10")
	}
	return rate, nil
}
