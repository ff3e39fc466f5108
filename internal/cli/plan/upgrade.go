package plan

import (
	"slices"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

// fromFirstRelease reports whether the store lacks all that later releases write at their start.
func (w *wanted) fromFirstRelease() bool {
	identified := func(lb v1alpha1.LoadBalancer) bool { return lb.Status.Store != "" }
	pinsPort := func(svc v1alpha1.LoadBalancerService) bool {
		return svc.Spec.Generated != nil && svc.Spec.Generated.AppPort != nil
	}
	return len(w.Stored.Balancers) > 0 && !slices.ContainsFunc(w.Stored.Balancers, identified) &&
		!slices.ContainsFunc(w.Stored.Services, pinsPort)
}

func (w *wanted) drives(driver v1alpha1.Driver) bool {
	return slices.ContainsFunc(w.Stored.Balancers, func(lb v1alpha1.LoadBalancer) bool { return lb.Status.Driver == driver })
}

// upgradeNotices lists the changes of behaviour that no service shows yet, leaving out those of features that the site does not use.
func (w *wanted) upgradeNotices() (notices []Notice) {
	if !w.fromFirstRelease() {
		return nil
	}
	rollouts := len(w.Stored.Rollouts) > 0
	declared := slices.ContainsFunc(w.Stored.Services, func(svc v1alpha1.LoadBalancerService) bool { return svc.Spec.Declared != nil })
	split := slices.ContainsFunc(w.Stored.Services, func(svc v1alpha1.LoadBalancerService) bool { return svc.Spec.Kubernetes != nil })
	for _, change := range []struct {
		applies          bool
		subject, message string
	}{
		{true, "changes by hand", "what people set or turn off on a device stays; pacer service enable and pacer member enable turn it on"},
		{true, "a lost store", "devices keep their settings until pacer restore or pacer accept; keep the data directory across restarts"},
		{true, "pacer restore", "keeps what is newer than the backup, unless given --overwrite"},
		{true, "signals and alerts", "SIGHUP and SIGPIPE no longer stop pacer; load the new alert rules"},
		{!w.NoMarathon, "removals", "an app that vanishes unannounced while its members are up waits for pacer release, " +
			"as do mass changes of tasks"},
		{!w.NoMarathon, "another Marathon", "a new framework id stops all writes until pacer follow confirms the move"},
		{!w.NoMarathon, "failing tasks", "a pool keeps its last members while its own monitor has them up; " +
			"pacer service disable takes a service down"},
		{!w.NoMarathon, "slow listings", "a reply from Marathon that takes over --marathon-timeout for each MiB is given up"},
		{!w.NoMarathon, "guards", "a new task joins only while the TLS, sources, iRules and paths in its labels are in force, " +
			"under declared settings too"},
		{!w.NoMarathon, "slips in labels", "a near miss of a partition or group retires no service; remove the label to retire one"},
		{w.RequireApproval, "approvals", "each now covers the port that its service has today, and not its index"},
		{declared, "pacer export", "keeps hand edits or stops; run it once and commit, " +
			"with --overwrite for files whose monitors are corrected"},
		{split, "pacer shift", "holds when a file is applied again; export and apply first if a shift differs from Git"},
		{rollouts, "Rollouts' env", "moves from their status to RolloutEnv objects, and the viewer role can no longer read Rollouts"},
		{rollouts, "pacer rollout undo", "never returns to a version that was given up; pacer rollout retry does"},
		{rollouts, "a version's guards", "apply to all the service's tasks as soon as that version has one"},
		{rollouts, "other apps", "a Rollout deletes only apps that it made or was given with pacer rollout take-over"},
		{rollouts, "new settings", "a deploy waits until every load balancer has judged them; upgrade a fleet's members first"},
		{w.drives(v1alpha1.DriverHAProxy), "HAProxy's reloads", "are paced, and past 20 old workers one is ended with its connections"},
		{w.drives(v1alpha1.DriverHAProxy), "HAProxy's servers", "have their agent's host name in front, as in marathon-lb"},
		{w.drives(v1alpha1.DriverHAProxy), "HAProxy's process", "is killed if it hangs, so whatever runs it must start it again"},
		{w.drives(v1alpha1.DriverBigIP), "BIG-IP", "a member whose node is disabled or down does not count as up"},
		{w.drives(v1alpha1.DriverBigIP), "config sync", "counts only once the device says In Sync, goes by folder, " +
			"and alerts after failing for a minute; the audit log has start-sync and sync"},
	} {
		if change.applies {
			notices = append(notices, Notice{TopicUpgrade, change.subject, change.message})
		}
	}
	return notices
}
