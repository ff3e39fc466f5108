package conf

import (
	"net/netip"
	"strings"
	"testing"
)

func TestARenderedFileCarriesMarathonLBsNamesAndCookies(t *testing.T) {
	at := netip.MustParseAddrPort("10.0.0.5:31000")
	for host, want := range map[string]string{
		"":                    "server 10_0_0_5_31000 10.0.0.5:31000 weight 1 cookie d2f85a6837\n",
		"agent-1.example.com": "server agent-1_example_com_10_0_0_5_31000 10.0.0.5:31000 weight 1 cookie c617e6b4b5\n",
		"a; b\n#'é":           "server a__b_____10_0_0_5_31000 ",
	} {
		proxy := &Proxy{Name: "shop", HTTP: true, Algorithm: "roundrobin", Cookie: Cookie{Name: DefaultCookie}}
		text, _ := File{Services: []*Service{{Proxy: proxy, Members: []Member{{Address: at, Host: host, Weight: 1}}}}}.Render()
		if !strings.Contains(string(text), want) {
			t.Errorf("the file lacks %q:\n%s", want, text)
		}
	}
}
