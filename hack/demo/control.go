package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"
)

const orders = `bin/demo break label|standby|rollout|all   mistype a label, stop the standby BIG-IP, or stall a rollout
bin/demo mend  label|standby|rollout|all   put it right
bin/demo canary good|bad                   start a canary under load; a bad one answers 500`

var errUsage = errors.New("with the demo running in another terminal, give one of:\n" + orders)

// obey carries out an order, and returns what to say.
func (d *demo) obey(ctx context.Context, verb, what string) (string, error) {
	if verb == "canary" && (what == "good" || what == "bad") {
		return d.canary(ctx, what == "bad")
	}
	var done []string
	for _, f := range d.faults() {
		act := map[string]func(context.Context) error{"break": f.cause, "mend": f.mend}[verb]
		if act == nil || (what != f.name && what != "all") {
			continue
		}
		if err := act(ctx); err != nil {
			return "", fmt.Errorf("%s %s: %w", verb, f.name, err)
		}
		done = append(done, f.name)
	}
	if len(done) == 0 {
		return "", errUsage
	}
	state := map[string]string{"break": "Broken", "mend": "Mended"}[verb]
	return fmt.Sprintf("%s: %s. See %s", state, strings.Join(done, ", "), d.page), nil
}

// controlLink is beside the program, and points to the socket of the demo that was started last.
func controlLink() (string, error) {
	program, err := os.Executable()
	return program + ".socket", err
}

// takeOrders listens until stop is called.
func (d *demo) takeOrders(ctx context.Context) (stop func(), err error) {
	link, err := controlLink()
	if err != nil {
		return nil, err
	}
	socket := filepath.Join(d.Pacer.Dir, "demo.socket")
	listener, err := net.Listen("unix", socket)
	if err != nil {
		return nil, err
	}
	_ = os.Remove(link) // There is one only if another demo runs, or was killed.
	if err := os.Symlink(socket, link); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	var oneAtATime sync.Mutex
	server := &http.Server{ReadHeaderTimeout: time.Minute, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		oneAtATime.Lock()
		defer oneAtATime.Unlock()
		if answer, err := d.obey(ctx, r.FormValue("verb"), r.FormValue("what")); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
		} else {
			fmt.Fprintln(w, answer)
		}
	})}
	go func() { _ = server.Serve(listener) }() // It ends when it is closed.
	return func() {
		_ = server.Close()
		oneAtATime.Lock()
		defer oneAtATime.Unlock()
		if target, _ := os.Readlink(link); target == socket {
			_ = os.Remove(link)
		}
	}, nil
}

// order hands its arguments to the demo that runs.
func order(args []string) (string, error) {
	if len(args) != 2 {
		return "", errUsage
	}
	link, err := controlLink()
	if err != nil {
		return "", err
	}
	socket, _ := os.Readlink(link) // Without it, the dial fails.
	dial := func(context.Context, string, string) (net.Conn, error) { return net.Dial("unix", socket) }
	client := &http.Client{Transport: &http.Transport{DialContext: dial, DisableKeepAlives: true}}
	reply, err := client.PostForm("http://demo/", map[string][]string{"verb": {args[0]}, "what": {args[1]}})
	if err != nil {
		return "", errors.New("no demo takes orders: run `make demo` in another terminal, and wait until its tour is over")
	}
	defer func() { _ = reply.Body.Close() }()
	text, err := io.ReadAll(reply.Body)
	answer := strings.TrimSpace(string(text))
	if err == nil && reply.StatusCode != http.StatusOK {
		return "", errors.New(answer)
	}
	return answer, err
}
