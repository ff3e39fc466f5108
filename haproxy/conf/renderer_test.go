package conf

import (
	"net/netip"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestRendererKeepsNothingOutdated(t *testing.T) {
	service := func(name string, port uint16, member string) *Service {
		return &Service{
			Name: name, Proxy: &Proxy{Name: name, Port: port, Algorithm: "roundrobin"},
			Members: []Member{{Address: netip.MustParseAddrPort(member), Weight: 1, State: Ready}},
		}
	}
	file := File{
		Frame: Frame{Template: DefaultTemplate, BindAddress: netip.IPv4Unspecified()}, Owner: "pacer",
		Services: []*Service{service("a", 8001, "192.0.2.1:80"), service("b", 8002, "192.0.2.2:80")},
	}
	var renderer Renderer
	for i, change := range []func(){
		func() {},
		func() { file.Services[0] = service("a", 8001, "192.0.2.3:80") },
		func() { file.Withheld = map[string]string{"b": "taken"} },
		func() { file.BindAddress = netip.IPv6Unspecified() },
		func() { file.Owner = "" },
		func() { file.Services = file.Services[1:] },
	} {
		change()
		text, revision := renderer.Render(file)
		wantText, wantRevision := file.Render()
		if diff := cmp.Diff(string(wantText)+wantRevision, string(text)+revision); diff != "" {
			t.Errorf("after change %d (-fresh +kept):\n%s", i, diff)
		}
	}
}
