package v1alpha1

// GuardKind is a way in which a listener protects its members.
type GuardKind string

// The kinds of guard.
const (
	GuardTLS            GuardKind = "TLS"
	GuardServerTLS      GuardKind = "ServerTLS"
	GuardAllowedSources GuardKind = "AllowedSources"
	GuardPaths          GuardKind = "Paths"
	GuardRedirect       GuardKind = "RedirectToHTTPS"
	GuardIRules         GuardKind = "IRules"
	// GuardUnsupported is never in force.
	GuardUnsupported GuardKind = "Unsupported"
)

// Guard is one protection that a task's definition asks for, or that a listener gives.
type Guard struct {
	// Kind is TLS, ServerTLS, AllowedSources, Paths, RedirectToHTTPS, IRules, or Unsupported for one that pacer cannot give.
	Kind GuardKind `json:"kind"`

	// Values are the profile, networks, paths, iRules or unsupported labels. With none, any guard of the kind will do.
	// +optional
	// +listType=atomic
	Values []string `json:"values,omitempty"`
}

// GuardSet is the guards that some members ask for.
type GuardSet struct {
	// ID is what those members have in their field guards.
	ID string `json:"id"`

	// Guards must all be in force on a device before it adds such a member.
	// +listType=atomic
	Guards []Guard `json:"guards"`
}
