package marathonsim

import (
	"io"
	"net"
	"net/http"
	"strconv"
	"sync"
	"syscall"
	"time"
)

// taskServer is a task's listeners. A nil one is a task without traffic.
type taskServer struct {
	id      string
	answers answers

	mu        sync.Mutex
	addresses []string
	listeners []net.Listener
	// reserved are sockets that keep the ports from other tasks while this one refuses connections.
	reserved []int
	conns    map[net.Conn]struct{}
	started  bool
	stopped  bool
}

func newTaskServer(id string, answers answers) *taskServer {
	return &taskServer{id: id, answers: answers, conns: map[net.Conn]struct{}{}}
}

// bind takes a port at once, so that it can be listed while the task stages.
func (s *taskServer) bind(ip string, port int) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	l, err := s.listen(net.JoinHostPort(ip, strconv.Itoa(port)))
	if err != nil {
		return 0, err
	}
	s.addresses = append(s.addresses, l.Addr().String())
	return l.Addr().(*net.TCPAddr).Port, nil
}

func (s *taskServer) listen(address string) (net.Listener, error) {
	l, err := listenLoopback(address)
	if err != nil {
		return nil, err
	}
	s.listeners = append(s.listeners, l)
	server := &http.Server{Handler: s, ConnState: s.track, ErrorLog: quietLog, ReadHeaderTimeout: time.Hour}
	go func() { _ = server.Serve(l) }() // It ends when the listener closes.
	return l, nil
}

func (s *taskServer) track(conn net.Conn, state http.ConnState) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case state == http.StateClosed:
		delete(s.conns, conn)
	case state != http.StateNew:
	case s.started && len(s.listeners) > 0:
		s.conns[conn] = struct{}{}
	default:
		reset(conn)
	}
}

func (s *taskServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if ms, err := strconv.Atoi(r.URL.Query().Get("sleep")); err == nil {
		select {
		case <-time.After(time.Duration(ms) * time.Millisecond):
		case <-r.Context().Done():
			return
		}
	}
	w.WriteHeader(s.answers.statusOf(r.URL.Path))
	_, _ = io.WriteString(w, s.id+"\n") // The client may have gone.
}

// open ends the resets that greet connections while the task stages.
func (s *taskServer) open() {
	if s == nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.started = true
}

// refuse closes the listeners and resets every connection.
func (s *taskServer) refuse() {
	if s == nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, l := range s.listeners {
		_ = l.Close()
		if !s.stopped {
			s.reserve(l.Addr().(*net.TCPAddr))
		}
	}
	s.listeners = nil
	for conn := range s.conns {
		reset(conn)
	}
}

// reserve binds a socket that does not listen. If that fails, the port is only at risk.
func (s *taskServer) reserve(at *net.TCPAddr) {
	if at.IP.To4() == nil {
		return
	}
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	if socket, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0); err == nil {
		syscall.CloseOnExec(socket)
		_ = syscall.SetsockoptInt(socket, syscall.SOL_SOCKET, syscall.SO_REUSEADDR, 1)
		_ = syscall.Bind(socket, &syscall.SockaddrInet4{Addr: [4]byte(at.IP.To4()), Port: at.Port})
		s.reserved = append(s.reserved, socket)
	}
}

func (s *taskServer) unreserve() {
	for _, socket := range s.reserved {
		_ = syscall.Close(socket)
	}
	s.reserved = nil
}

// resume undoes refuse.
func (s *taskServer) resume() error {
	if s == nil {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stopped {
		return nil
	}
	s.unreserve()
	for _, address := range s.addresses[len(s.listeners):] {
		if _, err := s.listen(address); err != nil {
			return err
		}
	}
	return nil
}

// stop refuses for good.
func (s *taskServer) stop() {
	if s == nil {
		return
	}
	s.mu.Lock()
	s.stopped = true
	s.unreserve()
	s.mu.Unlock()
	s.refuse()
}
