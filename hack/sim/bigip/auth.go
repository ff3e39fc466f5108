package bigipsim

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"
)

const (
	loginPath   = "mgmt/shared/authn/login"
	tokenPath   = "mgmt/shared/authz/tokens"
	userPath    = "mgmt/tm/auth/user/"
	tokenHeader = "X-F5-Auth-Token"
)

var (
	errTokenExpired  = frontEnd(http.StatusUnauthorized, "X-F5-Auth-Token has expired.")
	errTokenUnknown  = frontEnd(http.StatusUnauthorized, "X-F5-Auth-Token does not exist.")
	errLoginFailed   = frontEnd(http.StatusUnauthorized, "Authentication failed.")
	errWebServer401  = htmlError(http.StatusUnauthorized, "This server could not verify that you are authorized to access the URL.")
	errNoCredentials = frontEnd(http.StatusUnauthorized,
		"Authorization failed: no user authentication header or token detected. Uri:http://localhost:8100/mgmt Referrer:127.0.0.1 Sender:127.0.0.1")
)

// Role is what a user may do.
type Role string

// The roles.
const (
	Administrator         Role = "admin"
	ResourceAdministrator Role = "resource-admin"
	Manager               Role = "manager" // writes its own partitions, reads Common too, sets no metadata
	Guest                 Role = "guest"   // only reads
)

type user struct {
	name, password string
	role           Role
	partitions     []string // none means all
	failures       int
}

// console makes the edits of Admin.
var console = &user{name: "root", role: Administrator}

func (u *user) administers() bool { return u.role == Administrator || u.role == ResourceAdministrator }

func (u *user) assigned(partition string) bool {
	return u.administers() || len(u.partitions) == 0 || slices.Contains(u.partitions, partition)
}

func (u *user) reads(partition string) bool { return partition == common || u.assigned(partition) }

func (u *user) sees(o *object) bool {
	if o.kind == partitionKind {
		return u.reads(o.name)
	}
	return u.reads(o.partition)
}

func (u *user) writes(partition string) bool {
	return u.administers() || u.role == Manager && partition != "" && u.assigned(partition)
}

type token struct {
	user    *user
	made    time.Time
	start   time.Time
	timeout time.Duration
}

func (t *token) live() bool { return time.Since(t.start) < t.timeout }

func (t *token) render(id string) []byte {
	return fmt.Appendf(nil, `{"token":%[1]q,"name":%[1]q,"userName":%[2]s,"authProviderName":"tmos","user":{"link":%[3]s},`+
		`"timeout":%[4]d,"startTime":%[5]q,"address":"127.0.0.1","partition":"[All]","generation":1,`+
		`"lastUpdateMicros":%[6]d,"expirationMicros":%[7]d,"kind":"shared:authz:tokens:authtokenitemstate","selfLink":%[8]q}`,
		id, quote(t.user.name), quote("https://localhost/mgmt/shared/authz/users/"+t.user.name),
		int(t.timeout.Seconds()), t.start.Format("2006-01-02T15:04:05.000-0700"),
		t.start.UnixMicro(), t.start.Add(t.timeout).UnixMicro(), "https://localhost/"+tokenPath+"/"+id)
}

func (d *Device) checkPassword(name, password string) *user {
	u := d.accounts[name]
	if u == nil || d.quirks.LockAccounts && u.failures >= 3 {
		return nil
	}
	if u.password != password {
		u.failures++
		return nil
	}
	u.failures = 0
	return u
}

func (d *Device) authenticate(r *http.Request) (*user, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if id := r.Header.Get(tokenHeader); id != "" {
		t := d.tokens[id]
		switch {
		case t == nil || time.Since(t.made) < d.opts.TokenDelay:
			return nil, errTokenUnknown
		case !t.live():
			return nil, errTokenExpired
		case d.quirks.UseExtendsToken:
			t.start = time.Now()
		}
		return t.user, nil
	}
	name, password, ok := r.BasicAuth()
	if !ok {
		return nil, errNoCredentials
	}
	if u := d.checkPassword(name, password); u != nil && u.role == Administrator {
		return u, nil
	}
	return nil, errWebServer401
}

func (d *Device) login(c *call) ([]byte, error) {
	if c.method != http.MethodPost {
		return nil, badMethod(c)
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	u := d.checkPassword(c.body.text("username"), c.body.text("password"))
	if provider := c.body.text("loginProviderName"); u == nil || provider != "tmos" && provider != "local" && provider != "" {
		return nil, errLoginFailed
	}
	held := 0
	for id, t := range d.tokens {
		if !t.live() {
			delete(d.tokens, id)
		} else if t.user == u {
			held++
		}
	}
	if d.tokenLimit > 0 && held >= d.tokenLimit || d.tokenLimit == 0 && held >= 100 && u.name != "admin" {
		return nil, frontEnd(http.StatusBadRequest, "user %s has reached maximum active login tokens", u.name)
	}
	id, t := rand.Text(), &token{u, time.Now(), time.Now(), d.opts.TokenTimeout}
	d.tokens[id] = t
	return fmt.Appendf(nil, `{"username":%s,"loginReference":{"link":"https://localhost/mgmt/cm/system/authn/providers/tmos/login"},`+
		`"loginProviderName":"tmos","token":%s,"generation":0,"lastUpdateMicros":0}`, quote(u.name), t.render(id)), nil
}

func (d *Device) serveToken(c *call) ([]byte, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	id := strings.TrimPrefix(c.path, tokenPath+"/")
	t := d.tokens[id]
	if t == nil || t.user != c.user && !c.user.administers() {
		return nil, frontEnd(http.StatusNotFound, "Token not found.")
	}
	switch c.method {
	case http.MethodGet:
	case http.MethodDelete:
		delete(d.tokens, id)
	case http.MethodPatch:
		seconds, err := decode[int](c.body, "timeout")
		if err != nil || seconds <= 0 {
			return nil, frontEnd(http.StatusBadRequest, "timeout must be a positive number")
		}
		if seconds > 36000 {
			return nil, frontEnd(http.StatusNotAcceptable, "Auth-token absolute timeout (36000 seconds) exceeded")
		}
		t.timeout = time.Duration(seconds) * time.Second
	default:
		return nil, badMethod(c)
	}
	return t.render(id), nil
}

func (d *Device) readUser(c *call) ([]byte, error) {
	name := strings.TrimPrefix(c.path, userPath)
	u := d.accounts[name]
	if u == nil || u != c.user && !c.user.administers() {
		return nil, notFound("user", name)
	}
	partitions := u.partitions
	if len(partitions) == 0 {
		partitions = []string{"all-partitions"}
	}
	var access []props
	for _, p := range partitions {
		access = append(access, props{"name": quote(p), "role": quote(string(u.role))})
	}
	return encode(props{
		"kind": quote("tm:auth:user:userstate"), "name": quote(name), "fullPath": quote(name), "generation": encode(1),
		"selfLink": quote(d.url("auth/user/" + name)), "partitionAccess": encode(access),
	}), nil
}

func (d *Device) revoke(id string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	delete(d.tokens, id)
}

// AddUser adds a user with a role in the given partitions, or else in all.
func (d *Device) AddUser(name, password string, role Role, partitions ...string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.accounts[name] = &user{name: name, password: password, role: role, partitions: slices.Clone(partitions)}
}

// SetPassword changes a password and unlocks the user. Tokens stay live.
func (d *Device) SetPassword(name, password string) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	u := d.accounts[name]
	if u == nil {
		return notFound("user", name)
	}
	u.password, u.failures = password, 0
	return nil
}

// SetTokenLimit replaces Options.TokenLimit.
func (d *Device) SetTokenLimit(limit int) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.tokenLimit = limit
}

// LiveTokens counts the tokens of all users that have not expired or been deleted.
func (d *Device) LiveTokens() int {
	d.mu.Lock()
	defer d.mu.Unlock()
	n := 0
	for _, t := range d.tokens {
		if t.live() {
			n++
		}
	}
	return n
}

// ExpireTokens ends every token now.
func (d *Device) ExpireTokens() {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, t := range d.tokens {
		t.timeout = 0
	}
}
