package settings

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"

	"github.com/pacer-lb/pacer/internal/store"
)

// FleetMember is every setting of `pacer haproxy`.
type FleetMember struct {
	Groups     []string
	HAProxy    HAProxy
	Changes    Changes
	DataDir    string
	Kubeconfig string
	Context    string
	Namespace  string
	Endpoints  Endpoints
	Logging    Logging
}

func (m *FleetMember) declare(s *Set) {
	s.section = "Joining the fleet"
	s.text(&m.Kubeconfig, "kubeconfig", "",
		"kubeconfig `file`, as pacer token create --role member prints it; without it, the pod's service account")
	s.text(&m.Context, "context", "", "`name` of the kubeconfig context")
	s.text(&m.Namespace, "namespace,n", "", "`name` of the central pacer's namespace; by default the context's")
	s.list(&m.Groups, "haproxy-group", "`name` of an HAProxy group to serve, or * for all; repeats")
	s.text(&m.HAProxy.Name, "haproxy-name", "",
		"`name` of this member's LoadBalancer object; by default its token's, or haproxy- and the host's")
	s.text(&m.DataDir, "data-dir", store.DefaultDataDir, "`directory` for this member's identity and HAProxy's files")
	m.HAProxy.declareProcess(s)
	m.Changes.declareForDevices(s)
	m.Endpoints.declare(s)
	m.Logging.declare(s)
}

var notInName = regexp.MustCompile(`[^a-z0-9]+`)

// Validate implements Group.
func (m *FleetMember) Validate() error {
	issued := store.MemberName(m.Kubeconfig, m.Context)
	m.HAProxy.Name = cmp.Or(m.HAProxy.Name, issued)
	if issued != "" && issued != m.HAProxy.Name {
		return fmt.Errorf("--haproxy-name is %s, but the token in --kubeconfig is for %s: give each member its own", m.HAProxy.Name, issued)
	}
	if m.HAProxy.Name == "" {
		host, err := os.Hostname()
		if err != nil {
			return fmt.Errorf("%w, as the host has no name: %w", missing("haproxy-name"), err)
		}
		m.HAProxy.Name = strings.TrimRight(notInName.ReplaceAllString("haproxy-"+strings.ToLower(host), "-"), "-")
	}
	errs := []error{validGroups("haproxy-group", m.Groups), validateAll([]Group{&m.HAProxy, &m.Changes, &m.Endpoints, &m.Logging})}
	if len(m.Groups) == 0 {
		errs = append(errs, missing("haproxy-group"))
	}
	if m.DataDir == "" {
		errs = append(errs, missing("data-dir"))
	}
	if m.Context != "" && m.Kubeconfig == "" {
		errs = append(errs, errors.New("--context needs --kubeconfig"))
	}
	if m.Namespace != "" {
		errs = append(errs, validNamespace(m.Namespace))
	}
	return errors.Join(errs...)
}
