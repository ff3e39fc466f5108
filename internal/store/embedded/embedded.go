// Package embedded runs the Kubernetes API server for custom resources on an etcd inside this
// process. It is slow to compile and to link, so only main imports it.
package embedded

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"sync"

	"k8s.io/client-go/rest"

	"github.com/pacer-lb/pacer/internal/core/rights"
	"github.com/pacer-lb/pacer/internal/logging"
	"github.com/pacer-lb/pacer/internal/store"
)

type server struct {
	config *rest.Config
	direct *store.Direct
	tokens *tokens
	failed chan error
	// closers run last to first.
	closers []func() error
}

// Start is the store.StartFunc of the embedded store.
func Start(ctx context.Context, opts store.EmbeddedOptions) (store.Embedded, error) {
	s := &server{failed: make(chan error, 1)}
	if err := s.start(ctx, opts); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (s *server) start(ctx context.Context, opts store.EmbeddedOptions) error {
	dir, err := openDataDir(opts.DataDir)
	if err != nil {
		return err
	}
	s.closers = append(s.closers, dir.close)

	db, err := openDatabase(ctx, dir, logging.Library(opts.Log, "etcd"))
	if err != nil {
		return fmt.Errorf("open the store in %s: %w", dir.path, err)
	}
	s.closers = append(s.closers, db.close)

	kinds, err := loadKinds(db.client)
	if err != nil {
		return err
	}
	if _, err := kinds.install(ctx); err != nil {
		return err
	}
	p := parts{
		client: db.client, ownToken: rand.Text(), trail: trail{opts.Audit, opts.Log}, deletions: opts.Deleting,
		guard: &guard{client: db.client, namespace: opts.Namespace, sharedPorts: opts.SharedPorts, templates: opts.Templates},
	}
	if p.tokens, err = openTokens(dir); err != nil {
		return err
	}
	s.tokens, p.tokens.forPage = p.tokens, opts.PageTakesTokens
	if opts.Listen != "" {
		if p.remote, err = openRemote(dir, opts, p.tokens); err != nil {
			return err
		}
		// The API closes it too, if it gets as far as serving.
		s.closers = append(s.closers, func() error { _ = p.remote.listener.Close(); return nil })
	}
	if p.access, p.listener, err = openAccess(dir); err != nil {
		return err
	}
	api, err := startAPI(p, logging.Library(opts.Log, "store"), s.fail)
	if err != nil {
		return errors.Join(fmt.Errorf("start the store's API: %w", err), p.listener.Close())
	}
	s.closers = append(s.closers, api.close)
	if err := api.becomeReady(ctx); err != nil {
		return fmt.Errorf("start the store's API: %w", err)
	}
	if err := s.openDirect(kinds, api, opts.Namespace); err != nil {
		return err
	}

	background, stop := context.WithCancel(context.Background())
	var running sync.WaitGroup
	s.closers = append(s.closers, func() error { stop(); running.Wait(); return nil })
	running.Go(func() { db.maintain(background, opts.Log) })
	running.Go(func() { kinds.keep(background, opts.Log) })
	running.Go(func() {
		select {
		case <-db.etcd.Server.StopNotify():
			s.fail(errors.New("etcd stopped"))
		case <-db.broken.Done():
			s.fail(context.Cause(db.broken))
		case <-background.Done():
		}
	})

	s.config = p.access.restConfig(p.ownToken)
	return p.access.writeKubeconfig(dir, opts.Namespace)
}

func (s *server) fail(err error) {
	select {
	case s.failed <- err:
	default:
	}
}

func (s *server) Config() *rest.Config { return rest.CopyConfig(s.config) }

func (s *server) Grant(secret string) (rights.Grant, bool) {
	named := s.tokens.find(secret)
	if named == nil || named.valid.Err() != nil {
		return rights.Grant{}, false
	}
	return named.Grant, true
}

func (s *server) Failed() <-chan error { return s.failed }

func (s *server) Close() error {
	var errs []error
	for _, closer := range slices.Backward(s.closers) {
		errs = append(errs, closer())
	}
	s.closers = nil
	return errors.Join(errs...)
}
