package zookeeper

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"path"
	"regexp"
	"strconv"
	"strings"
)

// Ensemble is where a ZooKeeper is.
type Ensemble struct {
	// Servers are HOST:PORT.
	Servers []string
	// Chroot is the node below which every path lies, or empty.
	Chroot string
}

var (
	hostName  = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_.-]*$`)
	plainPath = regexp.MustCompile(`^[!-~]*$`)
)

// ParseEnsemble reads HOST[:PORT],HOST[:PORT][/CHROOT], with or without zk:// as Mesos writes it.
func ParseEnsemble(text string) (e Ensemble, _ error) {
	hosts, chroot, _ := strings.Cut(strings.TrimPrefix(strings.TrimSpace(text), "zk://"), "/")
	if strings.Contains(text, "@") { // What precedes it is a password, and is not repeated.
		return e, errors.New("credentials are not supported; the nodes must be readable by anyone")
	}
	for server := range strings.SplitSeq(hosts, ",") {
		server = strings.TrimSpace(server)
		host, port, err := net.SplitHostPort(server)
		if err != nil {
			host, port = strings.TrimSuffix(strings.TrimPrefix(server, "["), "]"), "2181"
		}
		_, notAddress := netip.ParseAddr(host)
		if number, err := strconv.ParseUint(port, 10, 16); err != nil || number == 0 || (notAddress != nil && !hostName.MatchString(host)) {
			return e, fmt.Errorf("%q must be HOST or HOST:PORT, as in zk1:2181,zk2:2181/chroot", server)
		}
		e.Servers = append(e.Servers, net.JoinHostPort(host, port))
	}
	chroot = strings.TrimSuffix(chroot, "/")
	if chroot == "" {
		return e, nil
	}
	e.Chroot = "/" + chroot
	if path.Clean(e.Chroot) != e.Chroot || !plainPath.MatchString(chroot) || strings.Contains(chroot, ",") {
		return e, fmt.Errorf("%q must be one path, after the last server", e.Chroot)
	}
	return e, nil
}
