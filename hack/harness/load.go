package harness

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"sync"
	"time"
)

// LoadOptions describes steady HTTP traffic to one loopback address.
type LoadOptions struct {
	Address netip.AddrPort
	// Host and Path default to the address and "/".
	Host, Path string
	// The number of clients that open a connection for each request, that reuse one for ten
	// requests, and that send slow requests. With none given there is one of each.
	Fresh, KeepAlive, Slow int
	// SlowFor is how long a task holds a slow request; 300 ms by default.
	SlowFor time.Duration
	// SlowMethod is that of slow requests. By default it is POST, which no load balancer repeats, so that an early kill shows.
	SlowMethod string
	// Interval is each client's pause between requests; 20 ms by default.
	Interval time.Duration
	// Limit ends the load if Stop has not; ten minutes by default.
	Limit time.Duration
}

// LoadReport counts requests.
type LoadReport struct {
	Sent, Failed int
	// Retried counts requests repeated on a new connection because a reused one ended before
	// any reply, as browsers do. Only the repeat can fail.
	Retried int
	// ByTask counts replies by task id.
	ByTask map[string]int
	// FailedByTask counts failures by the task that last answered on the connection, or under "".
	FailedByTask map[string]int
	// Errors describes the first ten failures.
	Errors []string
}

// Err fails if any request failed, or none was sent.
func (r LoadReport) Err() error {
	if r.Failed > 0 || r.Sent == 0 {
		return fmt.Errorf("%d of %d requests failed: %q", r.Failed, r.Sent, r.Errors)
	}
	return nil
}

// Load is running traffic.
type Load struct {
	opts    LoadOptions
	cancel  context.CancelFunc
	clients sync.WaitGroup

	mu     sync.Mutex
	report LoadReport
}

// StartLoad sends requests until Stop.
func StartLoad(opts LoadOptions) (*Load, error) {
	if !opts.Address.Addr().IsLoopback() {
		return nil, fmt.Errorf("send load to %s: not a loopback address", opts.Address)
	}
	if opts.Fresh+opts.KeepAlive+opts.Slow == 0 {
		opts.Fresh, opts.KeepAlive, opts.Slow = 1, 1, 1
	}
	ctx, cancel := context.WithTimeout(context.Background(), cmp.Or(opts.Limit, 10*time.Minute))
	l := &Load{opts: opts, cancel: cancel, report: LoadReport{ByTask: map[string]int{}, FailedByTask: map[string]int{}}}
	path := cmp.Or(opts.Path, "/")
	for range opts.Fresh {
		l.clients.Go(func() { l.run(ctx, http.MethodGet, path, 1) })
	}
	for range opts.KeepAlive {
		l.clients.Go(func() { l.run(ctx, http.MethodGet, path, 10) })
	}
	for range opts.Slow {
		l.clients.Go(func() {
			slowPath := fmt.Sprintf("%s?sleep=%d", path, cmp.Or(opts.SlowFor, 300*time.Millisecond).Milliseconds())
			l.run(ctx, cmp.Or(opts.SlowMethod, http.MethodPost), slowPath, 1)
		})
	}
	return l, nil
}

// Report returns the counts so far.
func (l *Load) Report() LoadReport {
	l.mu.Lock()
	defer l.mu.Unlock()
	r := l.report
	r.ByTask, r.FailedByTask, r.Errors = maps.Clone(r.ByTask), maps.Clone(r.FailedByTask), slices.Clone(r.Errors)
	return r
}

// Stop lets the requests in flight end, and returns the counts. It may be called again.
func (l *Load) Stop() LoadReport {
	l.cancel()
	l.clients.Wait()
	return l.Report()
}

func (l *Load) run(ctx context.Context, method, path string, perConnection int) {
	c := &loadClient{opts: l.opts, method: method, path: path, perConnection: perConnection}
	defer c.hangUp()
	for {
		last, reused := c.task, c.conn != nil
		task, answered, err := c.request()
		retried := reused && !answered
		if retried {
			task, _, err = c.request()
		}
		l.count(task, last, retried, err)
		select {
		case <-ctx.Done():
			return
		case <-time.After(cmp.Or(l.opts.Interval, 20*time.Millisecond)):
		}
	}
}

func (l *Load) count(task, last string, retried bool, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	r := &l.report
	r.Sent++
	if retried {
		r.Retried++
	}
	if err == nil {
		r.ByTask[task]++
		return
	}
	r.Failed++
	r.FailedByTask[last]++
	if len(r.Errors) < 10 {
		r.Errors = append(r.Errors, time.Now().Format("15:04:05.000 ")+err.Error())
	}
}

// loadClient holds its own connection, because http.Transport would hide its retries.
type loadClient struct {
	opts          LoadOptions
	method, path  string
	perConnection int

	conn   net.Conn
	reader *bufio.Reader
	used   int
	task   string
}

func (c *loadClient) request() (task string, answered bool, err error) {
	defer func() {
		if c.task = task; err != nil || c.used == c.perConnection {
			c.hangUp()
		}
	}()
	if c.conn == nil {
		if c.conn, err = net.DialTimeout("tcp", c.opts.Address.String(), direct.Timeout); err != nil {
			return "", false, err
		}
		c.reader = bufio.NewReader(c.conn)
	}
	c.used++
	request, err := http.NewRequest(c.method, "http://"+cmp.Or(c.opts.Host, c.opts.Address.String())+c.path, nil)
	if err != nil {
		return "", false, err
	}
	request.Close = c.used == c.perConnection
	if err := c.conn.SetDeadline(time.Now().Add(direct.Timeout + c.opts.SlowFor)); err != nil {
		return "", false, err
	}
	if err := request.Write(c.conn); err != nil {
		return "", false, err
	}
	if _, err := c.reader.Peek(1); err != nil {
		return "", false, fmt.Errorf("%s %s: no reply: %w", c.method, c.path, err)
	}
	reply, err := http.ReadResponse(c.reader, request)
	if err != nil {
		return "", true, err
	}
	defer func() { _ = reply.Body.Close() }()
	if reply.Close {
		c.used = c.perConnection
	}
	task, err = readOK(reply)
	return task, true, err
}

func (c *loadClient) hangUp() {
	if c.conn != nil {
		_ = c.conn.Close()
	}
	c.conn, c.used, c.task = nil, 0, ""
}
