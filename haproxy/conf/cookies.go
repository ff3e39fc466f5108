package conf

import (
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
)

// A server that is added at run time takes no cookie value but HAProxy's own, of 16 digits. Those still work. A map gives
// marathon-lb's beside them: from a value to its server for requests, and from a server to its value for responses.

// DefaultCookie is marathon-lb's sticky cookie.
const DefaultCookie = "mesosphere_server_id"

// CookieMapSuffix ends the name of every cookie map.
const CookieMapSuffix = ".cookies"

// MapsCookies reports whether the proxy has marathon-lb's cookie. One with an age limit has dates in its value.
func (p *Proxy) MapsCookies() bool { return p.Cookie == Cookie{Name: DefaultCookie} }

// CookieMap is the path of a proxy's map.
func (f Frame) CookieMap(p *Proxy) string {
	return filepath.Join(f.Dir, fmt.Sprintf("%.8x%s", sha256.Sum256([]byte(p.Name)), CookieMapSuffix))
}

func cookieValue(server string) string {
	sum := sha1.Sum([]byte(server))
	return hex.EncodeToString(sum[:5])
}

// Cookies are the entries of a map.
type Cookies map[string]string

// Add enters a member whose server runs under the given name.
func (c Cookies) Add(m Member, running string) {
	value := cookieValue(m.Name())
	c[value], c[running] = running, value
	// Clients get this one until the member's host is known.
	c[cookieValue(ServerName(m.Address))] = running
}

// CookieMapText is the map for the servers in the file.
func (s *Service) CookieMapText() []byte {
	cookies := Cookies{}
	for _, m := range s.Members {
		cookies.Add(m, m.Name())
	}
	var text []byte
	for _, key := range slices.Sorted(maps.Keys(cookies)) {
		text = fmt.Appendf(text, "%s %s\n", key, cookies[key])
	}
	return text
}

// standsAlone reports whether the file must do without maps. Its servers then carry their values themselves.
func (w *writer) standsAlone() bool { return w.Dir == "" || w.Trial }

var inArgument = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

func (w *writer) cookie(p *Proxy) {
	if p.Cookie.Name == "" {
		return
	}
	if p.MapsCookies() && w.standsAlone() {
		w.linef("  cookie %s insert indirect nocache", quote(p.Cookie.Name))
		return
	}
	age := ""
	if p.Cookie.MaxAge > 0 {
		age = fmt.Sprintf(" maxlife %[1]ds attr Max-Age=%[1]d", p.Cookie.MaxAge)
	}
	w.linef("  cookie %s insert indirect nocache dynamic%s", quote(p.Cookie.Name), age)
	// Every HAProxy of a fleet must arrive at the same cookies.
	w.linef("  dynamic-cookie-key %s", p.Name)
	if !p.MapsCookies() {
		return
	}
	lookUp := `,map_str("` + inArgument.Replace(w.CookieMap(p)) + `")`
	w.linef("  http-request set-var(txn.sticky_server) %s", quote("req.cook("+DefaultCookie+")"+lookUp))
	w.linef("  use-server %%[var(txn.sticky_server)] if { var(txn.sticky_server) -m found }")
	w.linef("  http-after-response set-var(txn.sticky_value) %s", quote("srv_name"+lookUp))
	w.linef(`  http-after-response replace-header Set-Cookie '^%[1]s=[0-9a-f]{16};(.*)' '%[1]s=%%[var(txn.sticky_value)];\1'`+
		" if { var(txn.sticky_value) -m found }", DefaultCookie)
}
