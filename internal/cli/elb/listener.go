package elb

import (
	"math"
	"strings"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

// listener is one entry of Listeners on its way to a service.
type listener struct {
	object
	settings     *v1alpha1.Settings
	instancePort int32
	// clientTLS and serverTLS say which of its two sides are encrypted.
	clientTLS, serverTLS bool
}

func (im *importer) readListener(fields object) *listener {
	l := &listener{object: fields, settings: im.placed()}
	l.settings.Mode, l.clientTLS = readProtocol(l.get("Protocol"))
	ignored := map[string]string{}
	if !l.clientTLS {
		ignored["SSLCertificateId"] = ", as the listener does not speak TLS"
	}
	l.expect(ignored, "LoadBalancerPort", "InstancePort", "Protocol", "InstanceProtocol", "PolicyNames", "SSLCertificateId")
	l.settings.Listener.Port = l.get("LoadBalancerPort").number(1, math.MaxUint16)
	if inner := l.get("InstanceProtocol").resolve(); inner.node != nil {
		var mode v1alpha1.Mode
		mode, l.serverTLS = readProtocol(inner)
		if mode != "" && l.settings.Mode != "" && mode != l.settings.Mode {
			inner.fail("does not go with Protocol: both must be HTTP or HTTPS, or both TCP or SSL")
		}
	}
	l.instancePort = l.get("InstancePort").number(1, math.MaxUint16)
	return l
}

func readProtocol(v value) (mode v1alpha1.Mode, encrypted bool) {
	text, ok := v.text()
	switch protocol := strings.ToUpper(strings.TrimSpace(text)); {
	case protocol == "TCP", protocol == "SSL":
		return v1alpha1.ModeTCP, protocol == "SSL"
	case protocol == "HTTP", protocol == "HTTPS":
		return v1alpha1.ModeHTTP, protocol == "HTTPS"
	case ok:
		v.fail("%s is not HTTP, HTTPS, TCP or SSL", quote(text))
	}
	return "", false
}
