package journal

import (
	"encoding/json"
	"errors"
	"testing"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

func TestWhatAChangeOfSettingsSays(t *testing.T) {
	for _, c := range []struct{ before, after, want string }{
		{`{"haproxy":{"timeouts":{"server":"1h"}}}`, `{"haproxy":{"timeouts":{"server":"1s"}}}`, "haproxy.timeouts.server 1h → 1s"},
		{`{"haproxy":{"auth":{"user":"secret"}}}`, `{}`, "haproxy.auth removed"},
		{`{"haproxy":{"auth":{"user":"secret"}}}`, `{"haproxy":{"auth":{"user":"other"}}}`, "haproxy.auth changed"},
		{`{}`, `{"haproxy":{"check":{"method":"HEAD","headers":["Key: secret"]}}}`,
			"haproxy.check.headers set; haproxy.check.method unset → HEAD"},
		{`{}`, `{"haproxy":{"requestHeaders":[{"name":"Key","value":"secret"}]}}`, "haproxy.requestHeaders set"},
		{`{"listener":{"allowedSources":["10.1.0.0/16","10.2.0.0/16"]}}`, `{"listener":{"allowedSources":["10.2.0.0/16"]}}`,
			"listener.allowedSources lost 10.1.0.0/16"},
		{`{"routes":[{"host":"b"},{"host":"c"}]}`, `{"routes":[{"host":"a","path":"/x"},{"host":"b"},{"host":"c"}]}`,
			"routes gained {host=a path=/x}"},
		{`{"routes":[{"host":"a"},{"host":"b"}]}`, `{"routes":[{"host":"b"},{"host":"c"}]}`, "routes.1.host a → c"},
		{`{"bigip":{"iRules":["/a","/b"]}}`, `{"bigip":{"iRules":["/b","/a"]}}`, "bigip.iRules reordered"},
		{`{"monitors":[{"path":"/up?key=secret"}]}`, `{"monitors":[{"path":"/up?key=other"}]}`, "monitors.0.path changed"},
	} {
		var before, after v1alpha1.Settings
		if err := errors.Join(json.Unmarshal([]byte(c.before), &before), json.Unmarshal([]byte(c.after), &after)); err != nil {
			t.Fatal(err)
		}
		if got := differences(&before, &after).String(); got != c.want {
			t.Errorf("%s to %s says %q, want %q", c.before, c.after, got, c.want)
		}
	}
}
