package harness

import (
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/pacer-lb/pacer/haproxy/socket"
)

// Group is the HAProxy group of a Pacer that uses HAProxy.
const Group = "external"

// HAProxy is the real one that a Pacer starts, and that outlives it.
type HAProxy struct {
	// Socket is the master socket.
	Socket string

	// master is the last one that answered. It can still be ended when its socket is gone.
	master atomic.Pointer[os.Process]
}

// UseHAProxy has p start an HAProxy on loopback. The caller must Stop it once p has ended.
func (p *Pacer) UseHAProxy() (*HAProxy, error) {
	binary, err := FindTool("haproxy")
	if err != nil {
		return nil, fmt.Errorf("%w: run `make tools`", err)
	}
	p.Args = append(p.Args, "--haproxy-group", Group, "--haproxy-binary", binary, "--haproxy-bind-address", localhost.String())
	return &HAProxy{Socket: filepath.Join(p.DataDir(), "haproxy", "master.sock")}, nil
}

// patiently repeats a call for a few seconds, since the socket is away for a moment in a reload.
func (h *HAProxy) patiently(call func(context.Context, socket.Client) error) error {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	return Poll(ctx, "HAProxy's master socket", func() error { return call(ctx, socket.Client{Path: h.Socket}) })
}

func (h *HAProxy) processes() (procs socket.Processes, err error) {
	err = h.patiently(func(ctx context.Context, master socket.Client) (err error) {
		procs, err = master.Processes(ctx)
		return err
	})
	if err != nil {
		return procs, err
	}
	master, err := os.FindProcess(procs.Master)
	h.master.Store(master)
	return procs, err
}

// Worker returns the process id of the worker that takes new connections.
func (h *HAProxy) Worker() (int, error) {
	procs, err := h.processes()
	return procs.Worker, err
}

// Stop ends the master and its workers.
func (h *HAProxy) Stop() error {
	_, err := h.processes()
	master := h.master.Load()
	if master == nil {
		return err
	}
	return master.Signal(syscall.SIGTERM)
}

// Server is what HAProxy's statistics say of a server.
type Server struct {
	Backend, Status string
	Connections     int
}

// ServersAt returns the current worker's servers at an ADDRESS:PORT.
func (h *HAProxy) ServersAt(address string) (servers []Server, err error) {
	var rows [][]string
	err = h.patiently(func(ctx context.Context, master socket.Client) error {
		reply, err := master.Send(ctx, "@1 show stat")
		if err != nil {
			return err
		}
		if !strings.HasPrefix(reply, "# pxname,") {
			return errors.New(reply)
		}
		rows, err = csv.NewReader(strings.NewReader(reply)).ReadAll()
		return err
	})
	for _, row := range rows {
		cell := func(column string) string { return row[slices.Index(rows[0], column)] }
		if cell("addr") == address {
			open, _ := strconv.Atoi(cell("scur"))
			servers = append(servers, Server{Backend: row[0], Status: cell("status"), Connections: open})
		}
	}
	return servers, err
}
