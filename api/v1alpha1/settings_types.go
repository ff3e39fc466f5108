package v1alpha1

// Mode is the protocol that a service speaks.
// +kubebuilder:validation:Enum=tcp;http;udp
type Mode string

// The modes.
const (
	ModeTCP  Mode = "tcp"
	ModeHTTP Mode = "http"
	ModeUDP  Mode = "udp"
)

// Balance is a load balancing mode, by its BIG-IP name.
// +kubebuilder:validation:Enum=round-robin;ratio-member;ratio-node;ratio-session;least-connections-member;least-connections-node;least-sessions;ratio-least-connections-member;ratio-least-connections-node;weighted-least-connections-member;weighted-least-connections-node;dynamic-ratio-member;dynamic-ratio-node;observed-member;observed-node;predictive-member;predictive-node;fastest-node;fastest-app-response
type Balance string

// BalanceRoundRobin is the mode that applies when none is set.
const BalanceRoundRobin Balance = "round-robin"

// Settings say how one pool and its listener are configured. They hold no members.
// +kubebuilder:validation:XValidation:rule="has(self.bigip) || has(self.haproxy)",message="name a balancer: set bigip, haproxy or both"
// +kubebuilder:validation:XValidation:rule="!has(self.routes) || (has(self.mode) && self.mode == 'http')",message="routes need mode http"
// +kubebuilder:validation:XValidation:rule="!has(self.stickiness) || self.stickiness.type != 'Cookie' || (has(self.mode) && self.mode == 'http')",message="cookie stickiness needs mode http"
// +kubebuilder:validation:XValidation:rule="!has(self.bigip) || !has(self.listener) || has(self.listener.address) || has(self.listener.addressPool)",message="a listener on a BIG-IP needs an address or an addressPool"
// +kubebuilder:validation:XValidation:rule="!has(self.listener) || !has(self.listener.addressPool) || (!has(self.listener.address) && !has(self.haproxy))",message="addressPool is for a BIG-IP alone, and takes the place of address"
type Settings struct {
	// Name is the name on the device of the pool, the listener or the iApp.
	// +kubebuilder:validation:MaxLength=255
	// +kubebuilder:validation:Pattern=`^[A-Za-z0-9_.-]+$`
	Name string `json:"name"`

	// BigIP puts the service on the BIG-IP units that pacer drives.
	// +optional
	BigIP *BigIPSettings `json:"bigip,omitempty"`

	// HAProxy puts the service on the HAProxy instances of some groups.
	// +optional
	HAProxy *HAProxySettings `json:"haproxy,omitempty"`

	// Mode is the protocol: tcp, http or udp. Absent means tcp.
	// +optional
	Mode Mode `json:"mode,omitempty"`

	// Listener is where clients connect. Absent means a pool with no virtual server.
	// +optional
	Listener *Listener `json:"listener,omitempty"`

	// Routes send requests to this service by host and path: on HAProxy from its shared ports, and on a BIG-IP
	// from the listener, which services with routes share.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=256
	Routes []Route `json:"routes,omitempty"`

	// Balance is the load balancing mode. Absent means round-robin.
	// +optional
	Balance Balance `json:"balance,omitempty"`

	// Stickiness keeps a client on one member. Absent means that pacer sets none.
	// +optional
	Stickiness *Stickiness `json:"stickiness,omitempty"`

	// Retries is how many more tries a failed connect gets, on other members. On HAProxy in the mode http it also
	// covers a GET or HEAD whose member died before answering. 0 turns retries off. Absent means 3, except that a
	// BIG-IP pool that already exists keeps its number, and an HAProxy template may set another.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=10
	Retries *int32 `json:"retries,omitempty"`

	// Monitors are the health checks that the device runs. A member must pass them all.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=32
	Monitors []Monitor `json:"monitors,omitempty"`

	// MembersFrom names the Marathon app whose tasks are the members. Absent means the
	// app in spec.source, or else only the member sets that others write.
	// +optional
	MembersFrom *MembersFrom `json:"membersFrom,omitempty"`

	// AppPort is the port of the app that these settings are for. Members stay on it if the app's ports are reordered.
	// +optional
	AppPort *AppPort `json:"appPort,omitempty"`
}

// MembersFrom names one port of a Marathon app.
type MembersFrom struct {
	// App is the app id with its leading slash, or the name of a deployment group.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=1024
	App string `json:"app"`

	// PortIndex counts the app's service ports from 0.
	// +optional
	// +kubebuilder:validation:Minimum=0
	PortIndex int32 `json:"portIndex,omitempty"`
}

// Listener is the address that clients connect to.
type Listener struct {
	// Address is an IPv4 or IPv6 literal, on a BIG-IP with an optional %ID route domain.
	// Absent means every address, which only HAProxy allows.
	// +optional
	// +kubebuilder:validation:MaxLength=64
	// +kubebuilder:validation:XValidation:rule="self.matches('^[0-9A-Fa-f:.]+(%[0-9]+)?$') && (self.contains(':') || isIP(self.split('%')[0]))",message="must be an IP address, with an optional %ID route domain"
	Address string `json:"address,omitempty"`

	// AddressPool names one of pacer's address pools, which gives the address. spec.address shows which.
	// +optional
	// +kubebuilder:validation:Pattern=`^[A-Za-z0-9][A-Za-z0-9_.-]{0,62}$`
	AddressPool string `json:"addressPool,omitempty"`

	// Port is the port to listen on.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=65535
	Port int32 `json:"port"`

	// TLS ends TLS at the listener. Absent means plain traffic.
	// +optional
	TLS *TLS `json:"tls,omitempty"`

	// SNATPool is the BIG-IP SNAT pool that translates source addresses. Absent means automap.
	// +optional
	// +kubebuilder:validation:MaxLength=255
	SNATPool string `json:"snatPool,omitempty"`

	// AllowedSources are the networks, in CIDR form, that may connect. Absent means all.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=256
	// +kubebuilder:validation:items:MaxLength=64
	// +kubebuilder:validation:items:XValidation:rule="isCIDR(self)",message="must be a network such as 192.0.2.0/24"
	AllowedSources []string `json:"allowedSources,omitempty"`

	// VLANs are the only BIG-IP VLANs that the listener hears. Absent leaves them as the device has them.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	VLANs []Path `json:"vlans,omitempty"`

	// ConnectionLimit caps the listener's concurrent connections. Absent means no cap.
	// +optional
	// +kubebuilder:validation:Minimum=0
	ConnectionLimit int32 `json:"connectionLimit,omitempty"`
}

// TLS names the certificate of a listener, once for each kind of device.
// +kubebuilder:validation:XValidation:rule="has(self.profile) || has(self.certificateFile)",message="set profile, certificateFile or both"
type TLS struct {
	// Profile is a BIG-IP client SSL profile, as /PARTITION/NAME.
	// +optional
	Profile Path `json:"profile,omitempty"`

	// CertificateFile is a PEM file with certificate and key, on the HAProxy host.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	CertificateFile string `json:"certificateFile,omitempty"`
}

// Path is the full path of an object that already exists on a BIG-IP.
// +kubebuilder:validation:MaxLength=255
// +kubebuilder:validation:Pattern=`^(/[^/]+){2,}$`
type Path string

// StickinessType is how a returning client is recognised.
// +kubebuilder:validation:Enum=Cookie;SourceAddress
type StickinessType string

// The kinds of stickiness.
const (
	StickyCookie        StickinessType = "Cookie"
	StickySourceAddress StickinessType = "SourceAddress"
)

// Stickiness keeps a client on one member.
type Stickiness struct {
	// Type is Cookie or SourceAddress.
	Type StickinessType `json:"type"`

	// CookieName is the cookie that HAProxy inserts. Absent means mesosphere_server_id.
	// +optional
	// +kubebuilder:validation:MaxLength=128
	// +kubebuilder:validation:Pattern=`^[A-Za-z0-9_.-]+$`
	CookieName string `json:"cookieName,omitempty"`

	// MaxAgeSeconds is how long HAProxy honours its cookie. Absent means the browser session.
	// +optional
	// +kubebuilder:validation:Minimum=0
	MaxAgeSeconds int32 `json:"maxAgeSeconds,omitempty"`

	// Profile is the BIG-IP persistence profile. Absent means /Common/cookie or /Common/source_addr.
	// +optional
	Profile Path `json:"profile,omitempty"`
}

// MonitorType is the protocol of a health check.
// +kubebuilder:validation:Enum=tcp;http;https;tls
type MonitorType string

// The kinds of monitor.
const (
	MonitorTCP   MonitorType = "tcp"
	MonitorHTTP  MonitorType = "http"
	MonitorHTTPS MonitorType = "https"
	MonitorTLS   MonitorType = "tls"
)

// Monitor is one health check that the device runs against every member.
type Monitor struct {
	// Type is tcp (connect), http, https, or tls (handshake only).
	Type MonitorType `json:"type"`

	// Path is what an http or https monitor gets. Absent means /.
	// +optional
	// +kubebuilder:validation:MaxLength=2048
	// +kubebuilder:validation:Pattern=`^[^\r\n]*$`
	Path string `json:"path,omitempty"`

	// Host is the Host header of an http or https monitor. Absent means the host of the
	// first route that is no wildcard, or else the service's name with dashes for its underscores.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[A-Za-z0-9_.-]+(:[0-9]+)?$`
	Host string `json:"host,omitempty"`

	// IntervalSeconds is the time between probes.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=86400
	IntervalSeconds int32 `json:"intervalSeconds"`

	// TimeoutSeconds is how long one probe may take.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=86400
	TimeoutSeconds int32 `json:"timeoutSeconds"`

	// Failures is how many probes in a row must fail before a member is down. Absent means 3.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=10000
	Failures *int32 `json:"failures,omitempty"`

	// Successes is how many probes in a row bring a member back, on HAProxy. Absent means 2.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=10000
	Successes int32 `json:"successes,omitempty"`

	// Port is the port to probe. Absent means the member's own.
	// +optional
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=65535
	Port int32 `json:"port,omitempty"`

	// ExpectStatus is the only HTTP status that passes. Absent means 2xx or 3xx, and
	// on a BIG-IP also 400, 401 and 403.
	// +optional
	// +kubebuilder:validation:Minimum=100
	// +kubebuilder:validation:Maximum=599
	ExpectStatus int32 `json:"expectStatus,omitempty"`
}

// BigIPSettings are the settings that only a BIG-IP has.
type BigIPSettings struct {
	// Partition is where the objects are made. It must be one that pacer was started with.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=255
	Partition string `json:"partition"`

	// IApp deploys the service from a template, in place of listener, pool and monitors.
	// +optional
	IApp *IApp `json:"iapp,omitempty"`

	// TCPProfile takes the place of /Common/tcp in the tcp and http modes.
	// +optional
	TCPProfile Path `json:"tcpProfile,omitempty"`

	// HTTPProfile takes the place of /Common/http in the http mode.
	// +optional
	HTTPProfile Path `json:"httpProfile,omitempty"`

	// ForwardedFor adds the client's address to each request, as X-Forwarded-For. HAProxy always does.
	// +optional
	ForwardedFor bool `json:"forwardedFor,omitempty"`

	// Profiles are attached to the virtual server besides those that the mode and TLS give.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=32
	Profiles []Path `json:"profiles,omitempty"`

	// ServerTLSProfile is a server SSL profile, which encrypts traffic to the members.
	// +optional
	ServerTLSProfile Path `json:"serverTLSProfile,omitempty"`

	// IRules are attached to the virtual server in this order.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=32
	IRules []Path `json:"iRules,omitempty"`

	// Monitors are existing monitors that the pool uses besides those that pacer makes.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=32
	Monitors []Path `json:"monitors,omitempty"`
}
