package haproxy

import (
	"crypto/sha256"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/pacer-lb/pacer/haproxy/conf"
)

const problemEndpoints = "endpoints"

// socketNameLength is what HAProxy pads an abstract socket's name to.
const socketNameLength = 107

var (
	// socketPath matches the paths that fit a socket address, and that HAProxy reads as they are.
	socketPath = regexp.MustCompile(`^[\w./-]{1,95}$`)
	// confined matches a template whose workers may not reach pacer's files.
	confined = regexp.MustCompile(`(?m)^[ \t]*(chroot|user|uid)[ \t]`)
)

// endpointsSocket is a file in pacer's private folder if HAProxy can reach that, and otherwise a name in Linux's abstract space.
func endpointsSocket(frame conf.Frame) string {
	path := filepath.Join(frame.Dir, "endpoints.sock")
	if socketPath.MatchString(path) && !confined.MatchString(frame.Template) {
		return "unix@" + path
	}
	return fmt.Sprintf("abns@pacer-%.12x", sha256.Sum256([]byte(path+" "+frame.Stats.String())))
}

func parseControlSources(texts []string) (networks []netip.Prefix, err error) {
	for _, text := range texts {
		network, err := netip.ParsePrefix(text)
		if ip, ipErr := netip.ParseAddr(text); ipErr == nil && ip.Zone() == "" {
			network, err = ip.Prefix(ip.BitLen())
		}
		if err != nil {
			return nil, fmt.Errorf("--haproxy-control-from: %q is not an address or a network such as 192.0.2.0/24", text)
		}
		networks = append(networks, network.Masked())
	}
	return networks, nil
}

// endpointServer answers the requests that the stats port passes on.
type endpointServer struct {
	// socket is empty if there is no stats port.
	socket  string
	handler http.Handler

	mu     sync.Mutex
	server *http.Server
	closed bool
}

// ensureListening also makes a socket anew whose file has been deleted.
func (e *endpointServer) ensureListening() error {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.socket == "" || e.closed || (e.server != nil && !e.lost()) {
		return nil
	}
	e.stop()
	listener, err := e.listen()
	if err != nil {
		return fmt.Errorf("--haproxy-stats-address lacks the endpoints for zdd.py and depcon: %w", err)
	}
	server := &http.Server{Handler: e.handler, ReadHeaderTimeout: 10 * time.Second, WriteTimeout: time.Minute}
	e.server = server
	go func() { _ = server.Serve(listener) }()
	return nil
}

func (e *endpointServer) lost() bool {
	path, isFile := strings.CutPrefix(e.socket, "unix@")
	if !isFile {
		return false
	}
	_, err := os.Stat(path)
	return err != nil
}

func (e *endpointServer) listen() (net.Listener, error) {
	if name, abstract := strings.CutPrefix(e.socket, "abns@"); abstract {
		return net.Listen("unix", "@"+name+strings.Repeat("\x00", socketNameLength-len(name)))
	}
	path := strings.TrimPrefix(e.socket, "unix@")
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	_ = os.Remove(path) // A pacer that was killed leaves it.
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Net: "unix", Name: path})
	if err != nil {
		return nil, err
	}
	listener.SetUnlinkOnClose(false) // By then the file may be a successor's.
	return listener, nil
}

// stop needs mu.
func (e *endpointServer) stop() {
	if e.server != nil {
		_ = e.server.Close()
		e.server = nil
	}
}

func (e *endpointServer) close() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.closed = true
	e.stop()
}
