package appdiff

import "testing"

func TestLabelsThatHoldALoginAreSecret(t *testing.T) {
	for name, want := range map[string]bool{
		"HAPROXY_0_AUTH": true, "haproxy_1_auht": true, "HAPROXY_0_USERLIST_HEAD": true, "HAPROXY_0_VHOST": false, "AUTH": false,
	} {
		if got := isSecret("labels", name, nil); got != want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}
