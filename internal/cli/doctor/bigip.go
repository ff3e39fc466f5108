package doctor

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/pacer-lb/pacer/bigip"
	"github.com/pacer-lb/pacer/bigip/icontrol"
	"github.com/pacer-lb/pacer/internal/cli/finding"
	"github.com/pacer-lb/pacer/internal/settings"
	"github.com/pacer-lb/pacer/internal/transport/trust"
)

// maxWait is ample for the small reads made here, and a person is waiting.
const maxWait = 20 * time.Second

const allPartitions = "all-partitions"

// unit is the checking of one BIG-IP.
type unit struct {
	Subject
	config bigip.Config
	client *icontrol.Client
	// failover is empty if it could not be read.
	failover string
}

func checkBigIP(ctx context.Context, s *settings.Run) (subjects []Subject) {
	if !s.DrivesBigIP() {
		return nil
	}
	config := s.BigIPConfig(nil)
	config.Timeout = min(config.Timeout, maxWait)
	units := each(config.Hosts, func(host string) *unit {
		u := &unit{Subject: Subject{Kind: "bigip", Name: host}, config: config}
		u.check(ctx)
		return u
	})
	mayBeActive := func(u *unit) bool { return u.failover == "" || u.failover == "ACTIVE" }
	if config.SyncGroup != "" && !slices.ContainsFunc(units, mayBeActive) {
		units[0].add(finding.Fail("ha", "no unit is active, and with --bigip-sync-group only that one is written").
			WithFix("repeat --hostname for each unit of the pair"))
	}
	active := slices.DeleteFunc(slices.Clone(units), func(u *unit) bool { return u.failover != "ACTIVE" })
	if config.SyncGroup != "" && len(active) > 1 {
		active[1].add(finding.Warn("ha", "%s is active too, and pacer writes only one unit", active[0].Name).
			WithFix("check the failover link, unless both are meant to be active"))
	}
	for _, u := range units {
		subjects = append(subjects, u.Subject)
	}
	return subjects
}

func (u *unit) check(ctx context.Context) {
	var err error
	if u.client, err = u.config.Client(u.Name); err != nil {
		u.add(finding.Fail("settings", "%v", err).WithFix("correct that setting"))
		return
	}
	defer u.logOut(ctx, u.client)
	if !u.logIn(ctx) {
		return
	}
	u.checkRole(ctx)
	for _, name := range u.config.Partitions {
		u.checkPartition(ctx, name)
	}
	u.checkPair(ctx)
}

func (u *unit) logOut(ctx context.Context, client *icontrol.Client) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), maxWait)
	defer cancel()
	if err := client.Logout(ctx); err != nil {
		u.add(finding.Warn("token", "%v", err).WithFix("nothing: it expires by itself"))
	}
}

// logIn tries the password once, as repeats can lock the account, and never on a certificate that is not trusted.
func (u *unit) logIn(ctx context.Context) bool {
	_, err := u.client.Partition(ctx, u.config.Partitions[0])
	refused := errors.Is(err, icontrol.ErrLoginRefused)
	if untrusted, ok := errors.AsType[*trust.Error](err); ok {
		u.add(finding.Fail("tls", "the certificate is not trusted: %v", untrusted.Err).WithFix("%s", pinningFix(untrusted)),
			finding.New("login", finding.Unknown, "not tried, so that the password goes to no stranger"))
		return false
	}
	if err != nil && !refused && !icontrol.Refused(err) {
		u.add(finding.Fail("connection", "%v", innermost(err)).
			WithFix("check --hostname, and that this machine can reach the management interface"))
		return false
	}
	u.checkTLS(ctx, !refused)
	if refused {
		u.add(finding.Fail("login", "%v", innermost(err)).
			WithFix("check --username, the password and --bigip-login-provider, and that the account is not locked"))
		return false
	}
	u.add(finding.Pass("login", "as %s", u.config.Username))
	return true
}

// innermost drops the name of the read that happened to come first.
func innermost(err error) error { return cmp.Or(errors.Unwrap(err), err) }

func pinningFix(untrusted *trust.Error) string {
	return "if the device's own console shows the same fingerprint, add --bigip-cert-fingerprint " + untrusted.Fingerprint +
		"; or give its CA in --bigip-ca-cert"
}

func (u *unit) checkTLS(ctx context.Context, mayLogIn bool) {
	if !u.config.Insecure {
		u.add(finding.Pass("tls", "the certificate is trusted"))
		return
	}
	f := finding.Warn("tls", "the certificate is not verified").WithFix("drop --insecure-skip-verify")
	// A client that verifies learns the fingerprint from its refusal.
	strict := u.config
	strict.Insecure = false
	if client, err := strict.Client(u.Name); err == nil && mayLogIn {
		defer u.logOut(ctx, client)
		_, err = client.Partition(ctx, strict.Partitions[0])
		if untrusted, ok := errors.AsType[*trust.Error](err); ok {
			f.Fix = pinningFix(untrusted)
		}
	}
	u.add(f)
}

func (u *unit) checkRole(ctx context.Context) {
	access, err := u.client.Access(ctx)
	if err != nil {
		u.add(finding.New("role", finding.Unknown, "it cannot be read, as is usual for a remote user: %v", err).
			WithFix("make sure that the user is at least a Manager of each partition"))
		return
	}
	var roles []string
	for _, a := range access {
		roles = append(roles, a.Role+" of "+a.Partition)
	}
	has := strings.Join(roles, ", ")
	admin := slices.ContainsFunc(access, icontrol.Access.Administers)
	written := slices.Clone(u.config.Partitions)
	if u.config.SharedNodes {
		written = append(written, "Common")
	}
	unwritable := slices.DeleteFunc(written, func(partition string) bool {
		return admin || slices.ContainsFunc(access, func(a icontrol.Access) bool {
			return a.Role == "manager" && (a.Partition == partition || a.Partition == allPartitions)
		})
	})
	switch {
	case len(unwritable) > 0:
		u.add(finding.Fail("role", "%s may not write %s", has, strings.Join(unwritable, ", ")).
			WithFix("make %s a Manager there", u.config.Username))
	case !admin && u.config.SyncGroup != "":
		u.add(finding.Fail("role", "%s may not sync a device group", has).
			WithFix("make %s a Resource Administrator, or drop --bigip-sync-group", u.config.Username))
	case !admin && u.config.Save:
		u.add(finding.Pass("role", "%s", has).WithNotes("some versions let only an administrator save; pacer status will say so"))
	default:
		u.add(finding.Pass("role", "%s", has))
	}
}

func (u *unit) checkPartition(ctx context.Context, name string) {
	switch partition, err := u.client.Partition(ctx, name); {
	case icontrol.NotFound(err):
		u.add(finding.Fail("partition", "%s does not exist", name).
			WithFix("create it on the device, or correct --partition, whose letter case counts"))
	case err != nil:
		u.add(finding.Fail("partition", "%v", err).WithFix("give %s a role in %s", u.config.Username, name))
	default:
		u.add(finding.Pass("partition", "%s, in route domain %d, on TMOS %s", name, partition.DefaultRouteDomain, partition.Version))
	}
}

func (u *unit) checkPair(ctx context.Context) {
	named := u.config.SyncGroup
	failover, err := u.client.FailoverStatus(ctx)
	u.failover = failover
	var groups []icontrol.Object
	if err == nil {
		groups, err = u.client.List(ctx, icontrol.DeviceGroups, "")
	}
	if err != nil {
		f := finding.New("ha", finding.Unknown, "%v", err).
			WithFix("if the unit is one of a pair that syncs automatically, give --bigip-sync-group")
		if named != "" {
			f.Level, f.Fix = finding.Failed, "--bigip-sync-group needs a user who may read the HA state"
		}
		u.add(f)
		return
	}
	var group *icontrol.DeviceGroup
	for _, obj := range groups {
		if g := obj.(*icontrol.DeviceGroup); g.Name == named || (named == "" && g.Type == "sync-failover") {
			group = g
		}
	}
	switch {
	case group == nil && named != "":
		u.add(finding.Fail("ha", "there is no device group %s", named).WithFix("correct or drop --bigip-sync-group"))
	case group == nil:
		u.add(finding.Pass("ha", "%s, in no failover group", failover))
	default:
		u.checkGroup(ctx, group)
	}
}

func (u *unit) checkGroup(ctx context.Context, group *icontrol.DeviceGroup) {
	alone := len(u.config.Hosts) == 1
	f := finding.Pass("ha", "%s in %s, with automatic sync %s", u.failover, group.Name, group.AutoSync)
	sync, err := u.client.SyncStatus(ctx, group.Name)
	if err == nil {
		f.Detail += "; " + sync.State
	}
	folders, err := u.config.ReadFolders(ctx, u.client)
	switch {
	case err != nil:
		f.Level, f.Fix = finding.Unknown, "run it again, as the partitions' folders could not be read: "+err.Error()
	case folders.Problem != "" && (!alone || u.config.SyncGroup != ""):
		f.Level, f.Fix = finding.Failed, folders.Problem
	case sync.State == "Sync Failure":
		f.Level, f.Fix = finding.Failed, "mend what the peer cannot load: "+sync.Details
	case alone:
		f.Level, f.Fix = finding.Warning, "pacer knows only this unit of the pair, so repeat --hostname for the other"
	case sync.State == "Disconnected":
		f.Level, f.Fix = finding.Warning, "reconnect the units"
	}
	u.add(f)
}
