package settings

import (
	"fmt"
	"strings"
)

// Rollouts says what pacer may deploy.
type Rollouts struct {
	Enabled  bool
	Prefixes []string
}

func (r *Rollouts) declare(s *Set) {
	s.section = "Rollouts"
	s.toggle(&r.Enabled, "enable-rollouts", false,
		"act on Rollout objects; whoever may write one can then run code in Marathon with pacer's credentials")
	s.list(&r.Prefixes, "rollout-prefix", "roll out only apps under this `path`, such as /shop; repeats")
}

// Validate implements Group.
func (r *Rollouts) Validate() error { return validPrefixes("rollout-prefix", r.Prefixes) }

func validPrefixes(flag string, prefixes []string) error {
	for _, prefix := range prefixes {
		if !strings.HasPrefix(prefix, "/") {
			return fmt.Errorf("--%s: %q must start with /, as app ids do", flag, prefix)
		}
	}
	return nil
}
