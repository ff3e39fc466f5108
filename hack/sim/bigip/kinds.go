package bigipsim

import "slices"

var (
	partitionKind = newKind("auth/partition", "partition", "", number("defaultRouteDomain", 0).upTo(65534))
	domainKind    = newKind("net/route-domain", "route domain", "", number("id", 0).upTo(65534).immutable(), on("strict"))
	templateKind  = newKind("sys/application/template", "application template", "")
	ruleKind      = newKind("ltm/rule", "rule", "", text("apiAnonymous"))
	snatKind      = newKind("ltm/snatpool", "Snatpool", "", structured("members"))
	folderKind    = newKind("sys/folder", "folder", "")
	vlanKind      = newKind("net/vlan", "VLAN", "", number("tag", 4094).upTo(4094))
	certKind      = newKind("sys/file/ssl-cert", "certificate", "", text("subjectAlternativeName"))
	keyKind       = newKind("sys/file/ssl-key", "key", "")
	dataGroupKind = newKind("ltm/data-group/internal", "value list", "",
		choice("type", "string", "ip", "integer").immutable(), structured("records"))

	selfKind        = newKind("net/self", "self IP", "", text("address").immutable(), text("vlan"))
	translationKind = newKind("ltm/snat-translation", "SNAT translation", "", text("address").immutable())
	natKind         = newKind("ltm/nat", "NAT", "", text("originatingAddress"), text("translationAddress"))

	policyKind = newKind("ltm/policy", "policy", "", structured("controls"), input("createDraft"), input("legacy"),
		structured("requires"), input("rules"), shown("status", `"legacy"`), textOr("strategy", "/Common/first-match"))

	virtualKind = newKind("ltm/virtual", "Virtual Server", "",
		choice("addressStatus", "yes", "no"), choice("autoLasthop", "default", "enabled", "disabled"),
		choice("cmpEnabled", "yes", "no"), number("connectionLimit", 0), text("destination"),
		structured("enabled"), structured("disabled"), text("fallbackPersistence"), number("gtmScore", 0),
		choice("ipProtocol", "any", "tcp", "udp"), text("mask"), off("mirror"), off("mobileAppTunnel"), off("nat64"),
		structured("persist"), input("policies"), text("pool"), input("profiles"), textOr("rateLimit", "disabled"),
		number("rateLimitDstMask", 0), textOr("rateLimitMode", "object"), number("rateLimitSrcMask", 0),
		structured("rules"), choice("serviceDownImmediateAction", "none", "drop", "reset"), text("source"),
		structured("sourceAddressTranslation"), choice("sourcePort", "preserve", "preserve-strict", "change"),
		shown("synCookieStatus", `"not-activated"`), on("translateAddress"), on("translatePort"),
		structured("vlans"), structured("vlansDisabled"), structured("vlansEnabled"), shown("vsIndex", "2"))

	addressKind = newKind("ltm/virtual-address", "Virtual Address", "",
		text("address").immutable(), on("arp"), choice("autoDelete", "true", "false"), number("connectionLimit", 0),
		choice("enabled", "yes", "no"), shown("floating", `"enabled"`), on("icmpEcho"),
		choice("inheritedTrafficGroup", "false", "true"), text("mask"), textOr("routeAdvertisement", "disabled"),
		choice("serverScope", "any", "all", "none"), textOr("trafficGroup", trafficGroups[0]), shown("unit", "1"))

	poolKind = newKind("ltm/pool", "Pool", "",
		choice("allowNat", "yes", "no"), choice("allowSnat", "yes", "no"), off("ignorePersistedWeight"),
		textOr("ipTosToClient", "pass-through"), textOr("ipTosToServer", "pass-through"),
		textOr("linkQosToClient", "pass-through"), textOr("linkQosToServer", "pass-through"),
		choice("loadBalancingMode", "round-robin", "ratio-member", "ratio-node", "ratio-session",
			"least-connections-member", "least-connections-node", "least-sessions",
			"ratio-least-connections-member", "ratio-least-connections-node",
			"weighted-least-connections-member", "weighted-least-connections-node",
			"dynamic-ratio-member", "dynamic-ratio-node", "observed-member", "observed-node",
			"predictive-member", "predictive-node", "fastest-node", "fastest-app-response"),
		input("members"), number("minActiveMembers", 0), number("minUpMembers", 0),
		choice("minUpMembersAction", "failover", "reboot", "restart-all"), off("minUpMembersChecking"), text("monitor"),
		number("queueDepthLimit", 0), off("queueOnConnectionLimit"), number("queueTimeLimit", 0), number("reselectTries", 0),
		choice("serviceDownAction", "none", "reset", "drop", "reselect"), number("slowRampTime", 10))

	memberKind = newKind("ltm/pool/members", "Pool Member", "", backendFields(
		shown("fqdn", `{"autopopulate":"disabled"}`), on("inheritProfile"), number("priorityGroup", 0).upTo(65535))...)

	nodeKind = newKind("ltm/node", "Node", "", backendFields(
		shown("fqdn", `{"addressFamily":"ipv4","autopopulate":"disabled","downInterval":5,"interval":"3600"}`))...)

	iappKind = newKind("sys/application/service", "application service", "",
		textOr("deviceGroup", "none"), input("executeAction"), input("execute-action"),
		choice("inheritedDevicegroup", "true", "false"), choice("inheritedTrafficGroup", "true", "false"),
		structured("lists"), on("strictUpdates"), structured("tables"), text("template"), shown("templateModified", `"no"`),
		choice("trafficGroup", trafficGroups...), structured("variables"))

	trafficGroups = []string{"/Common/traffic-group-1", "/Common/traffic-group-local-only"}

	monitorKinds = []*kind{
		monitorKind("http", textOr("send", `GET /\r\n`), text("username"), text("password")),
		monitorKind("https", textOr("send", `GET /\r\n`), text("username"), text("password"),
			textOr("cipherlist", "DEFAULT:+SHA:+3DES:+kEDH"), on("compatibility")),
		monitorKind("tcp", text("send")),
		monitorKind("udp", textOr("send", "default send string"), choice("debug", "no", "yes")),
		monitorKind("gateway-icmp"),
	}

	profileKinds = []*kind{
		profileKind("tcp", number("idleTimeout", 300)), profileKind("udp", textOr("idleTimeout", "60")),
		profileKind("http", off("insertXforwardedFor")), profileKind("fastl4"), profileKind("fasthttp"),
		profileKind("client-ssl", sslFields()...), profileKind("server-ssl", sslFields()...),
		profileKind("one-connect"), profileKind("http-compression"), profileKind("http2"), profileKind("websocket"),
	}

	persistenceKinds = []*kind{
		persistenceKind("cookie", text("cookieName"), textOr("expiration", "0"), choice("method", "insert", "rewrite", "passive", "hash")),
		persistenceKind("source-addr"), persistenceKind("dest-addr"), persistenceKind("ssl"),
		persistenceKind("hash"), persistenceKind("universal"),
	}

	// kinds are the collections that have a URL of their own.
	kinds = slices.Concat([]*kind{
		partitionKind, domainKind, templateKind, ruleKind, snatKind, policyKind, dataGroupKind,
		folderKind, vlanKind, certKind, keyKind, selfKind, translationKind, natKind,
		virtualKind, addressKind, poolKind, nodeKind, iappKind,
	}, monitorKinds, profileKinds, persistenceKinds)
)

// builtins lists what a new device has in Common. The first of each kind is the
// parent of new ones.
var builtins = map[string][]string{
	"net/route-domain":             {"0"},
	"net/vlan":                     {"external", "internal"},
	"sys/folder":                   {draftsFolder},
	"sys/file/ssl-cert":            {"default.crt"},
	"sys/file/ssl-key":             {"default.key"},
	"ltm/rule":                     {"_sys_https_redirect"},
	"ltm/monitor/http":             {"http"},
	"ltm/monitor/https":            {"https"},
	"ltm/monitor/tcp":              {"tcp"},
	"ltm/monitor/udp":              {"udp"},
	"ltm/monitor/gateway-icmp":     {"gateway_icmp"},
	"ltm/profile/tcp":              {"tcp", "tcp-lan-optimized", "tcp-wan-optimized"},
	"ltm/profile/udp":              {"udp"},
	"ltm/profile/http":             {"http"},
	"ltm/profile/fastl4":           {"fastL4"},
	"ltm/profile/fasthttp":         {"fasthttp"},
	"ltm/profile/client-ssl":       {"clientssl"},
	"ltm/profile/server-ssl":       {"serverssl"},
	"ltm/profile/one-connect":      {"oneconnect"},
	"ltm/profile/http-compression": {"httpcompression"},
	"ltm/profile/http2":            {"http2"},
	"ltm/profile/websocket":        {"websocket"},
	"ltm/persistence/cookie":       {"cookie"},
	"ltm/persistence/source-addr":  {"source_addr"},
	"ltm/persistence/dest-addr":    {"dest_addr"},
	"ltm/persistence/ssl":          {"ssl"},
	"ltm/persistence/hash":         {"hash"},
	"ltm/persistence/universal":    {"universal"},
}

func backendFields(own ...field) []field {
	return append(own, text("address").immutable(), number("connectionLimit", 0), number("dynamicRatio", 1),
		shown("ephemeral", `"false"`), off("logging"), textOr("monitor", "default"), textOr("rateLimit", "disabled"),
		number("ratio", 1).upTo(65535), choice("session", "user-enabled", "user-disabled"), choice("state", "user-up", "user-down"))
}

func monitorKind(typ string, own ...field) *kind {
	if typ != "gateway-icmp" {
		own = append(own, text("recv"), text("recvDisable"), off("reverse"), number("ipDscp", 0))
	}
	return newKind("ltm/monitor/"+typ, "monitor", monitors, append(own,
		off("adaptive"), choice("adaptiveDivergenceType", "relative", "absolute"), number("adaptiveDivergenceValue", 25),
		number("adaptiveLimit", 200), number("adaptiveSamplingTimespan", 300), text("defaultsFrom").immutable(),
		textOr("destination", "*:*"), number("interval", 5).upTo(86400), off("manualResume"), number("timeUntilUp", 0),
		number("timeout", 16), off("transparent"), number("upInterval", 0))...)
}

func sslFields() []field {
	return []field{
		noneOr("cert"), noneOr("key"), noneOr("chain"), structured("certKeyChain"), textOr("ciphers", "DEFAULT"), noneOr("serverName"),
		choice("sniDefault", "false", "true"), choice("sniRequire", "false", "true"),
		choice("peerCertMode", "ignore", "request", "require"), noneOr("caFile"), noneOr("authenticateName"),
	}
}

func profileKind(typ string, own ...field) *kind {
	return newKind("ltm/profile/"+typ, "profile", profiles, append(own, text("defaultsFrom"))...)
}

func persistenceKind(typ string, own ...field) *kind {
	return newKind("ltm/persistence/"+typ, "persistence profile", persistence, append(own, text("defaultsFrom"), textOr("timeout", "180"))...)
}

var kindsByPath = func() map[string]*kind {
	byPath := map[string]*kind{}
	for _, k := range kinds {
		byPath[k.path] = k
	}
	return byPath
}()

// install puts in what the device ships with.
func (d *Device) install() {
	put := func(k key, p props) {
		o := newObject(k)
		o.builtin, o.generation, o.props = true, 1, p
		if k.kind.family != "" {
			o.claim = d.nameClaim(o)
		} else if k.kind == domainKind {
			o.claim = domainClaim(0)
		}
		d.set(k, o)
	}
	put(partitionKind.key(common), nil)
	for path, names := range builtins {
		for _, name := range names {
			put(kindsByPath[path].key("/Common/"+name), nil)
		}
	}
	put(ruleKind.key(httpsRedirectRule),
		props{"apiAnonymous": quote("when HTTP_REQUEST { HTTP::redirect https://[HTTP::host][HTTP::uri] }")})
	for path := range d.templates {
		put(templateKind.key(path), nil)
	}
}
