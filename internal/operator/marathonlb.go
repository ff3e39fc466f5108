package operator

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"go.uber.org/zap"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/pacer-lb/pacer/haproxy"
	"github.com/pacer-lb/pacer/internal/settings"
	"github.com/pacer-lb/pacer/internal/transport/backoff"
	"github.com/pacer-lb/pacer/sources/marathon"
)

const (
	sysctlRoot = "/proc/sys"
	// passLimit bounds a single pass, which a pause would hold up for good.
	passLimit = 5 * time.Minute
)

// errPassDone stops the manager after a single pass.
var errPassDone = errors.New("the pass is done")

// prepareHost does what marathon-lb's container does before it starts anything.
func (o *Operator) prepareHost() error {
	m := &o.settings.MarathonLB
	for _, warning := range m.Warnings {
		o.log.Warn(warning)
	}
	if o.settings.SelfSigned() {
		o.log.Warn("No certificate is given, so HTTPS gets a self-signed one; set HAPROXY_SSL_CERT or give --ssl-certs")
	}
	if o.settings.Changes.DryRun {
		return nil
	}
	err := setSysctls(sysctlRoot, m.Sysctls)
	if err == nil {
		return nil
	}
	if m.SysctlsOptional {
		o.log.Warn("Some of HAPROXY_SYSCTL_PARAMS were not set", zap.Error(err))
		return nil
	}
	return fmt.Errorf("HAPROXY_SYSCTL_PARAMS: %w\n"+
		"set these on the host, run the container privileged and as root, or set HAPROXY_SYSCTL_NONSTRICT", err)
}

// setSysctls needs no rights for a setting that has its value already.
func setSysctls(root string, sysctls []settings.Sysctl) error {
	var errs []error
	for _, sysctl := range sysctls {
		path := filepath.Join(root, strings.ReplaceAll(sysctl.Name, ".", "/"))
		now, err := os.ReadFile(path)
		if err == nil && strings.TrimSpace(string(now)) != sysctl.Value {
			err = os.WriteFile(path, []byte(sysctl.Value+"\n"), 0o644)
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

// steerHAProxy adds what an HAProxy needs beyond its device loop.
func (o *Operator) steerHAProxy(mgr manager.Manager, driver haproxy.Driver) error {
	s := o.settings
	sync := firstSync{driver: driver, mgr: mgr, namespace: s.Store.Namespace, log: o.log, apps: o.firstPass}
	errs := []error{addReloadSignal(mgr, driver, o.log)}
	switch {
	case s.MarathonLB.Mode == settings.ModeOnce:
		errs = append(errs, mgr.Add(manager.RunnableFunc(func(ctx context.Context) error { return o.passOnce(ctx, sync) })))
	case s.AwaitsFirstSync():
		errs = append(errs, mgr.Add(manager.RunnableFunc(sync.openPorts)))
	}
	return errors.Join(errs...)
}

// passOnce returns errPassDone once HAProxy has what Marathon listed, and otherwise what stands in the way.
func (o *Operator) passOnce(running context.Context, sync firstSync) error {
	ctx, cancel := context.WithTimeout(running, passLimit)
	defer cancel()
	err := errors.Join(o.awaitListing(ctx), sync.driver.Verify(ctx))
	if err == nil {
		err = sync.await(ctx, func(generations map[string]int64) (bool, error) {
			open, err := sync.driver.Open(ctx, generations)
			return open && sync.driver.Loaded(generations), err
		})
	}
	switch {
	case running.Err() != nil:
		return nil
	case ctx.Err() != nil:
		return fmt.Errorf("HAProxy has not caught up in %s: it may be paused, or the log says why", passLimit)
	case err != nil:
		return err
	}
	o.log.Info("HAProxy has every service; the pass is done")
	return errPassDone
}

// awaitListing fails with the first listing, as whoever runs single passes runs the next.
func (o *Operator) awaitListing(ctx context.Context) error {
	for o.source != nil && !o.source.Health().Synced {
		if health := o.source.Health(); !health.Synced && health.Reason != marathon.ReasonStarting {
			return errors.New(health.Message)
		}
		if err := backoff.Sleep(ctx, firstSyncPoll); err != nil {
			return err
		}
	}
	return nil
}
