package v1alpha1

// GuardKind is a way in which a listener protects its members.
type GuardKind string

// The kinds of guard.
const (
	GuardTLS               GuardKind = "TLS"
	GuardServerTLS         GuardKind = "ServerTLS"
	GuardAllowedSources    GuardKind = "AllowedSources"
	GuardPaths             GuardKind = "Paths"
	GuardRedirect          GuardKind = "RedirectToHTTPS"
	GuardIRules            GuardKind = "IRules"
	GuardAuth              GuardKind = "Auth"
	GuardHSTS              GuardKind = "HSTS"
	GuardBindOptions       GuardKind = "BindOptions"
	GuardClientCertificate GuardKind = "ClientCertificate"
	GuardVLANs             GuardKind = "VLANs"
	// GuardRoutes is in force where there are routes. The guards of routes also hold where there are none.
	GuardRoutes GuardKind = "Routes"
	// GuardUnsupported is never in force.
	GuardUnsupported GuardKind = "Unsupported"
)

// Guard is one protection that a task's definition asks for, or that a listener gives.
type Guard struct {
	// Kind is TLS, ServerTLS, AllowedSources, Paths, RedirectToHTTPS, IRules, Auth, HSTS, BindOptions, ClientCertificate,
	// VLANs, Routes, NoListener, NoAppIDRoute, MemberTLS, HTTPSRedirect, ForwardedSources, Headers,
	// or Unsupported for one that pacer cannot give.
	Kind GuardKind `json:"kind"`

	// Values are the profile, networks, paths, iRules, VLANs or unsupported labels. With none, any guard of the kind will do.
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

// Protection is what a service asks of HAProxy to keep clients out.
type Protection struct {
	// Guards are those that say who may get in. A service that lacks one is closed.
	// +listType=atomic
	Guards []Guard `json:"guards"`

	// Groups are the HAProxy groups that the service is for.
	// +optional
	// +listType=atomic
	Groups []string `json:"groups,omitempty"`

	// Logins are the routes that are to ask for a password. Until they do, other services' paths within them are closed.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=256
	Logins []Route `json:"logins,omitempty"`
}
