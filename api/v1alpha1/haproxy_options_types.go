package v1alpha1

// HAProxyOptions are the settings that marathon-lb's templates translate to.
type HAProxyOptions struct {
	// Timeouts take the place of the HAProxy instance's own.
	// +optional
	Timeouts HAProxyTimeouts `json:"timeouts,omitzero"`

	// KeepAlive says which HTTP connections stay open after a request: Both, Client or None. Absent means as the instance has it.
	// +optional
	KeepAlive KeepAlive `json:"keepAlive,omitempty"`

	// MemberTLS encrypts traffic to the members, and checks of the same port. Absent means plain traffic.
	// +optional
	MemberTLS *MemberTLS `json:"memberTLS,omitempty"`

	// SendProxy tells members the client's address with the PROXY protocol: V1 or V2.
	// +optional
	SendProxy ProxyProtocol `json:"sendProxy,omitempty"`

	// MemberConnectionLimit caps each member's concurrent connections. Further requests wait. Absent means no cap.
	// +optional
	// +kubebuilder:validation:Minimum=0
	MemberConnectionLimit int32 `json:"memberConnectionLimit,omitempty"`

	// Check adds to the request of an http or https monitor.
	// +optional
	Check HAProxyCheck `json:"check,omitzero"`

	// RequestHeaders change each request's headers, in this order.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=32
	RequestHeaders []HeaderRule `json:"requestHeaders,omitempty"`

	// ResponseHeaders change the headers of each member's response, in this order.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=32
	ResponseHeaders []HeaderRule `json:"responseHeaders,omitempty"`

	// OmitForwarded are the headers that HAProxy passes on as they come, and does not write itself.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=3
	OmitForwarded []ForwardedHeader `json:"omitForwarded,omitempty"`

	// HTTPSRedirect answers plain requests with a redirect to https. Unlike a route's, it can heed a balancer in front.
	// +optional
	HTTPSRedirect *HTTPSRedirect `json:"httpsRedirect,omitempty"`

	// AllowedSources are the networks that may reach a service with no listener. Absent means all.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=256
	// +kubebuilder:validation:items:MaxLength=64
	// +kubebuilder:validation:items:XValidation:rule="isCIDR(self)",message="must be a network such as 192.0.2.0/24"
	AllowedSources []string `json:"allowedSources,omitempty"`

	// HostCertificateFile stands in for listener.tls.certificateFile in a service with no listener,
	// on an HAProxy that gives each host the certificate of its service.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	HostCertificateFile string `json:"hostCertificateFile,omitempty"`

	// ForwardedSources are the networks that the last address in X-Forwarded-For must be in. Absent means all.
	// Whoever reaches HAProxy can write that header, so only a balancer in front should be able to.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=256
	// +kubebuilder:validation:items:MaxLength=64
	// +kubebuilder:validation:items:XValidation:rule="isCIDR(self)",message="must be a network such as 192.0.2.0/24"
	ForwardedSources []string `json:"forwardedSources,omitempty"`

	// NoAppIDRoute keeps the service off the port that routes by the header X-Marathon-App-Id.
	// +optional
	NoAppIDRoute bool `json:"noAppIDRoute,omitempty"`

	// AccessLog writes a line for each request, or each connection in the mode tcp, to HAProxy's log.
	// +optional
	AccessLog bool `json:"accessLog,omitempty"`
}

// Timeout is a whole number with the unit ms, s, m, h or d, up to 24d.
// +kubebuilder:validation:Pattern=`^[1-9][0-9]{0,9}(ms|s|m|h|d)$`
type Timeout string

// HAProxyTimeouts say how long each side may be silent.
type HAProxyTimeouts struct {
	// Connect is how long a member may take to accept a connection.
	// +optional
	Connect Timeout `json:"connect,omitempty"`

	// Server is how long a member may be silent when it is its turn.
	// +optional
	Server Timeout `json:"server,omitempty"`

	// Client is how long a client of the service's own port may be silent when it is its turn.
	// +optional
	Client Timeout `json:"client,omitempty"`

	// Tunnel is how long a WebSocket, or a connection in the mode tcp, may be idle.
	// +optional
	Tunnel Timeout `json:"tunnel,omitempty"`

	// Queue is how long a request may wait for a member that is at its connection limit.
	// +optional
	Queue Timeout `json:"queue,omitempty"`

	// HTTPRequest is how long a client of the service's own port may take to send a request's headers.
	// +optional
	HTTPRequest Timeout `json:"httpRequest,omitempty"`

	// HTTPKeepAlive is how long a client of the service's own port may be idle between requests.
	// +optional
	HTTPKeepAlive Timeout `json:"httpKeepAlive,omitempty"`
}

// KeepAlive says which HTTP connections stay open after a request.
// +kubebuilder:validation:Enum=Both;Client;None
type KeepAlive string

// The kinds of keep-alive.
const (
	KeepAliveBoth   KeepAlive = "Both"
	KeepAliveClient KeepAlive = "Client"
	KeepAliveNone   KeepAlive = "None"
)

// ProxyProtocol is a version of the PROXY protocol.
// +kubebuilder:validation:Enum=V1;V2
type ProxyProtocol string

// The versions of the PROXY protocol.
const (
	ProxyV1 ProxyProtocol = "V1"
	ProxyV2 ProxyProtocol = "V2"
)

// MemberTLS says how a member's certificate is verified.
// +kubebuilder:validation:XValidation:rule="has(self.caFile) != (has(self.insecureSkipVerify) && self.insecureSkipVerify)",message="set either caFile or insecureSkipVerify"
type MemberTLS struct {
	// CAFile is a PEM file on the HAProxy host, with the authorities that may sign a member's certificate.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	// +kubebuilder:validation:Pattern=`^/[A-Za-z0-9_.@+=,:~/-]+$`
	CAFile string `json:"caFile,omitempty"`

	// InsecureSkipVerify accepts any certificate.
	// +optional
	InsecureSkipVerify bool `json:"insecureSkipVerify,omitempty"`

	// ServerName is sent by SNI. With caFile, the certificate must be for this name.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[A-Za-z0-9_.-]+$`
	ServerName string `json:"serverName,omitempty"`
}

// HAProxyCheck is what only HAProxy can add to a monitor.
type HAProxyCheck struct {
	// Method is the request's method. Absent means GET.
	// +optional
	// +kubebuilder:validation:Enum=GET;HEAD;OPTIONS;POST
	Method string `json:"method,omitempty"`

	// Headers are sent besides Host, each as NAME: VALUE.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=8
	// +kubebuilder:validation:items:MaxLength=1024
	// +kubebuilder:validation:items:Pattern=`^[A-Za-z0-9_-]+: [ -~]+$`
	Headers []string `json:"headers,omitempty"`

	// Statuses are those that pass, such as 200-299,401. They win over the monitor's expectStatus.
	// +optional
	// +kubebuilder:validation:MaxLength=255
	// +kubebuilder:validation:Pattern=`^[1-5][0-9]{2}(-[1-5][0-9]{2})?(,[1-5][0-9]{2}(-[1-5][0-9]{2})?)*$`
	Statuses string `json:"statuses,omitempty"`
}

// HeaderAction is what a rule does to a header.
// +kubebuilder:validation:Enum=Set;Add;Remove
type HeaderAction string

// The actions on a header.
const (
	HeaderSet    HeaderAction = "Set"
	HeaderAdd    HeaderAction = "Add"
	HeaderRemove HeaderAction = "Remove"
)

// HeaderSource is a fact of the request that a header can carry.
// +kubebuilder:validation:Enum=ClientAddress;ListenerPort;Host
type HeaderSource string

// The sources of a header's value.
const (
	FromClientAddress HeaderSource = "ClientAddress"
	FromListenerPort  HeaderSource = "ListenerPort"
	FromHost          HeaderSource = "Host"
)

// Transport is how a client has connected.
// +kubebuilder:validation:Enum=TLS;Plain
type Transport string

// The transports.
const (
	OverTLS   Transport = "TLS"
	OverPlain Transport = "Plain"
)

// HeaderRule changes one header.
type HeaderRule struct {
	// Action is Set, which replaces the header, Add or Remove.
	Action HeaderAction `json:"action"`

	// Name is the header's name.
	// +kubebuilder:validation:MaxLength=128
	// +kubebuilder:validation:Pattern=`^[A-Za-z0-9_-]+$`
	Name string `json:"name"`

	// Value is plain text. Set and Add need either this or from.
	// +optional
	// +kubebuilder:validation:MaxLength=2048
	// +kubebuilder:validation:Pattern=`^[ -~]*$`
	Value string `json:"value,omitempty"`

	// From takes the value from the request: ClientAddress, ListenerPort, or in a request's header also Host.
	// +optional
	From HeaderSource `json:"from,omitempty"`

	// Over limits the rule to clients that connect with TLS, or Plain. Absent means both.
	// +optional
	Over Transport `json:"over,omitempty"`
}

// ForwardedHeader is a header that tells a member about its client.
// +kubebuilder:validation:Enum=X-Forwarded-For;X-Forwarded-Port;X-Forwarded-Proto
type ForwardedHeader string

// The headers that HAProxy writes unless told otherwise.
const (
	ForwardedFor   ForwardedHeader = "X-Forwarded-For"
	ForwardedPort  ForwardedHeader = "X-Forwarded-Port"
	ForwardedProto ForwardedHeader = "X-Forwarded-Proto"
)

// RedirectWhen says which requests without TLS are redirected.
// +kubebuilder:validation:Enum=Always;UnlessForwardedHTTPS;IfForwardedHTTP
type RedirectWhen string

// From the most requests to the fewest. The last two go by X-Forwarded-Proto.
const (
	RedirectAlways               RedirectWhen = "Always"
	RedirectUnlessForwardedHTTPS RedirectWhen = "UnlessForwardedHTTPS"
	RedirectIfForwardedHTTP      RedirectWhen = "IfForwardedHTTP"
)

// HTTPSRedirect sends plain requests to https, with the same host, path and query.
type HTTPSRedirect struct {
	// When is Always, or by X-Forwarded-Proto UnlessForwardedHTTPS or IfForwardedHTTP.
	When RedirectWhen `json:"when"`

	// Code is the answer's status. Absent means 301.
	// +optional
	// +kubebuilder:validation:Enum=301;302;303;307;308
	Code int32 `json:"code,omitempty"`

	// RoutesOnly leaves alone the requests that do not come by a route.
	// +optional
	RoutesOnly bool `json:"routesOnly,omitempty"`
}
