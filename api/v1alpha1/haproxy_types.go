package v1alpha1

// HAProxySettings are the settings that only HAProxy has.
type HAProxySettings struct {
	// Groups are the HAProxy groups that serve the service. An instance in the group * serves all.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:MaxLength=255
	Groups []string `json:"groups,omitempty"`

	// Algorithm is HAProxy's own balance algorithm, such as leastconn or source. It wins over balance.
	// +optional
	// +kubebuilder:validation:MaxLength=128
	Algorithm string `json:"algorithm,omitempty"`

	HAProxyOptions `json:",inline"`

	// Auth asks every request for a password, on every port. It needs the mode http.
	// +optional
	Auth *BasicAuth `json:"auth,omitempty"`

	// Bind holds the options of the service's own port.
	// +optional
	Bind *BindOptions `json:"bind,omitempty"`

	// HSTS adds the header Strict-Transport-Security to the members' responses. It needs the mode http.
	// +optional
	HSTS bool `json:"hsts,omitempty"`

	// StripPrefix is replaced by /, along with a / that follows it, where it begins a request's path in any letter case.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	StripPrefix string `json:"stripPrefix,omitempty"`

	// HostHeader replaces the Host header of each request.
	// +optional
	// +kubebuilder:validation:MaxLength=259
	HostHeader string `json:"hostHeader,omitempty"`

	// ReplaceLocation replaces the whole of a response's Location, if that is a path or is on a host of the routes.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	ReplaceLocation string `json:"replaceLocation,omitempty"`

	// RootRedirect is where a 301 sends requests for exactly / on a host of the routes.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	RootRedirect string `json:"rootRedirect,omitempty"`

	// ConnectCheck has HAProxy try a connection to each member of a service with no monitors.
	// Unlike a monitor, it leaves Marathon's own health checks in charge of who is a member.
	// +optional
	ConnectCheck bool `json:"connectCheck,omitempty"`

	// CheckPortIndex has the monitor probe another port of each task. It counts the app's service ports from 0.
	// +optional
	// +kubebuilder:validation:Minimum=0
	CheckPortIndex *int32 `json:"checkPortIndex,omitempty"`
}
