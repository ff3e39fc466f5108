package haproxy

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/haproxy/conf"
	"github.com/pacer-lb/pacer/internal/balancer"
)

func describeRoutes(routes []conf.Route) string {
	texts := make([]string, len(routes))
	for i, r := range routes {
		texts[i] = r.Spec().String()
		if r.Segments {
			texts[i] += ";segments"
		}
		if r.IgnoreCase {
			texts[i] += ";any-case"
		}
		if r.Priority != 0 {
			texts[i] += fmt.Sprint(";priority=", r.Priority)
		}
		if r.Redirect {
			texts[i] += ";redirect"
		}
	}
	return strings.Join(texts, " ")
}

// describeFront adds the changes to what a request meets before it is balanced. It never shows a password's hash.
func describeFront(change *balancer.Change, have, next *conf.Service) {
	var before, after conf.Proxy
	if have != nil {
		before = *have.Proxy
	}
	if next != nil {
		after = *next.Proxy
	}
	login := describeLogin(after.Auth)
	if before.AsksLogin() && after.AsksLogin() && before.Auth.PasswordHash != after.Auth.PasswordHash {
		login += ", with a new password"
	}
	change.AddField("auth", describeLogin(before.Auth), login)
	change.AddField("bind options", describeFields(before.Options), describeFields(after.Options))
	change.AddField("TLS by host", describeFields(before.TLSByHost), describeFields(after.TLSByHost))
	change.AddField("check port index", describeCheckPort(before.Check), describeCheckPort(after.Check))
	change.AddField("options", describeOptions(&before), describeOptions(&after))
	change.AddField("rewrites", describeFields(before.Rewrites), describeFields(after.Rewrites))
}

func describeCheckPort(check conf.Check) string {
	if check.NthPort == 0 {
		return ""
	}
	return fmt.Sprint(check.NthPort - 1)
}

func describeLogin(auth v1alpha1.BasicAuth) string {
	if auth.User == "" {
		return ""
	}
	return auth.User + " in " + auth.Realm
}

// describeFields is empty for a zero value.
func describeFields[T v1alpha1.BindOptions | conf.Rewrites | bool](value T) string {
	var zero T
	if value == zero {
		return ""
	}
	text, _ := json.Marshal(value) // These types always encode.
	return string(text)
}
