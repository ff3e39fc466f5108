// Package web serves the read-only page: the estate, one service, and one rollout.
//
// It judges nothing itself. What is wrong comes from the code of pacer status and pacer explain, run on the operator's cache.
package web

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"path/filepath"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/certwatcher"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/pacer-lb/pacer/internal/operator"
)

// Setup is the operator.PageSetup of the page. A standby serves it too.
func Setup(ctx context.Context, parts operator.Parts) error {
	s, mgr := parts.Settings, parts.Manager
	watcher, err := newWatcher(ctx, mgr, s.Store.Namespace, parts.Embedded == nil)
	if err != nil {
		return fmt.Errorf("set up the page: %w", err)
	}
	site := &site{runbook: s.UI.RunbookURL, labels: s.Labels.Options(), history: watcher.history}
	if parts.Marathon != nil {
		site.apps, site.marathonURL = parts.Marathon, webAddress(s.Marathon.URLs[0])
	}
	if site.pacerFlags, err = flagsThatFind(parts); err != nil {
		return err
	}
	door, config, err := newDoor(parts)
	if err != nil {
		return fmt.Errorf("set up the page: %w", err)
	}
	listener, err := listen(s.UI.Address, config)
	if err != nil {
		return fmt.Errorf("--ui-address: %w", err)
	}
	scheme := "http://"
	if config != nil {
		scheme = "https://"
	}
	mgr.GetLogger().Info("Serving the page", "url", scheme+listener.Addr().String())
	server := &http.Server{
		Handler: newHandler(site, watcher.snapshot, door), MaxHeaderBytes: 64 << 10,
		ReadTimeout: 30 * time.Second, WriteTimeout: 30 * time.Second, IdleTimeout: time.Minute,
		ErrorLog: log.New(io.Discard, "", 0), // A line for each failed handshake would let anyone fill the log.
	}
	page := &manager.Server{Name: "page", Server: server, Listener: listener, ShutdownTimeout: new(time.Second)}
	return errors.Join(mgr.Add(watcher), mgr.Add(page))
}

// flagsThatFind are those with which a pasted command reaches this installation, and no other.
func flagsThatFind(parts operator.Parts) ([]string, error) {
	s := parts.Settings
	switch {
	case parts.Embedded == nil:
		return []string{"--namespace", s.Store.Namespace}, nil
	case s.UI.TakesTokens():
		return nil, nil // Whoever is on another host has a kubeconfig.
	}
	dir, err := filepath.Abs(s.Store.DataDir)
	return []string{"--data-dir", dir}, err
}

// newDoor returns nil for a page without TLS.
func newDoor(parts operator.Parts) (*door, *tls.Config, error) {
	s := parts.Settings
	if !s.UI.TakesTokens() {
		return nil, nil, nil
	}
	files, err := certwatcher.New(s.UI.CertFile, s.UI.KeyFile)
	if err != nil {
		return nil, nil, err
	}
	d := &door{certificate: files.GetCertificate}
	if parts.Embedded != nil {
		d.check, d.hint = namedTokens(parts.Embedded.Grant), "pacer token create NAME --role viewer"
	} else {
		tokens, err := newClusterTokens(parts.Manager.GetConfig(), s.Store.Namespace)
		if err != nil {
			return nil, nil, err
		}
		d.check, d.hint = tokens.check, shell("kubectl", "create", "token", "pacer-page", "--namespace", s.Store.Namespace)
	}
	return d, &tls.Config{GetCertificate: files.GetCertificate, MinVersion: tls.VersionTLS12}, parts.Manager.Add(files)
}

func listen(address string, config *tls.Config) (net.Listener, error) {
	listener, err := net.Listen("tcp", address)
	switch {
	case err != nil:
		return nil, err
	case config != nil:
		return tls.NewListener(listener, config), nil
	case !listener.Addr().(*net.TCPAddr).IP.IsLoopback():
		return nil, errors.Join(fmt.Errorf("%s is %s here, which is not loopback", address, listener.Addr()), listener.Close())
	}
	return listener, nil
}
