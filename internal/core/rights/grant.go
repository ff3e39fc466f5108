// Package rights decides what the holder of a named token may read and write.
package rights

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/pacer-lb/pacer/internal/core/labels"
)

// Role is a kind of work.
type Role string

// The roles.
const (
	Viewer   Role = "viewer"
	Deployer Role = "deployer"
	Operator Role = "operator"
	// Member is for the member of an HAProxy fleet that has the token's name.
	Member Role = "member"
)

const maxPrefixes, maxPrefixLength = 32, 200

var (
	validName   = regexp.MustCompile(`^[a-z0-9]([a-z0-9._-]{0,61}[a-z0-9])?$`)
	validPrefix = regexp.MustCompile(`^(/[a-z0-9]([a-z0-9.-]*[a-z0-9])?)+$`)
)

// Grant is what a token stands for.
type Grant struct {
	Name string `json:"name"`
	Role Role   `json:"role"`
	// Prefixes limit it to the apps at or below these ids. None means all.
	Prefixes []string `json:"prefixes,omitempty"`
}

// CheckName says what is wrong with a token's name. It does not quote it, as it may be a secret that was pasted.
func CheckName(name string) error {
	if !validName.MatchString(name) {
		return errors.New("a token's name is 1 to 63 lower-case letters and digits, with dots, dashes or underscores between them")
	}
	return nil
}

// Check says what is wrong with a grant.
func (g Grant) Check() error {
	if err := CheckName(g.Name); err != nil {
		return err
	}
	if !slices.Contains([]Role{Viewer, Deployer, Operator, Member}, g.Role) {
		return errors.New("--role must be viewer, deployer, operator or member")
	}
	if g.Role == Member && (g.Limited() || len(validation.IsDNS1123Subdomain(g.Name)) > 0) {
		return errors.New("a member's token takes no --prefix, and its name, which is the member's, has no underscore")
	}
	if len(g.Prefixes) > maxPrefixes {
		return fmt.Errorf("--prefix may be given %d times", maxPrefixes)
	}
	for _, prefix := range g.Prefixes {
		if len(prefix) > maxPrefixLength || !validPrefix.MatchString(prefix) {
			return fmt.Errorf("--prefix: %.80q must be a Marathon folder or app id, such as /shop; for all apps, leave it out", prefix)
		}
	}
	return nil
}

// Limited reports whether some apps are out of the grant's reach.
func (g Grant) Limited() bool { return len(g.Prefixes) > 0 }

// Unrestricted reports whether the grant may write anything to the objects that it may write at all.
func (g Grant) Unrestricted() bool { return g.Role == Operator && !g.Limited() }

// Reach names the apps that the grant covers.
func (g Grant) Reach() string {
	if g.Role == Member {
		return "its own reports"
	}
	if !g.Limited() {
		return "all apps"
	}
	return strings.Join(g.Prefixes, ", ")
}

func (g Grant) String() string {
	return fmt.Sprintf("the token %s (%s for %s)", g.Name, g.Role, g.Reach())
}

// CoversApp reports whether an app id is in reach.
func (g Grant) CoversApp(id string) bool { return labels.Options{Prefixes: g.Prefixes}.InScope(id) }

// refusal is an error that goes on from the words "the token may not".
func (g Grant) refusal(format string, args ...any) error {
	return fmt.Errorf("%s may not %s", g, fmt.Sprintf(format, args...))
}
