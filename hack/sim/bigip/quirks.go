package bigipsim

import (
	"fmt"
	"reflect"
	"strings"
)

// Quirks chooses between the readings of behaviour that differs by version or
// has not been confirmed on a real device. A client must work with any of them.
// The zero value takes the reading that is harder on a client, unless there is
// direct evidence for the other.
type Quirks struct {
	// Logins and roles.
	UseExtendsToken        bool // each request restarts the token's lifetime
	LockAccounts           bool // three wrong passwords in a row lock the user until SetPassword
	ManagerSetsMetadata    bool // a Manager may write metadata
	ManagerMetadataDropped bool // a Manager's metadata is dropped in silence, not refused
	ManagerCannotSave      bool // a Manager may not save the configuration
	ManagerMakesNoProfiles bool // a Manager may not write profiles or folders

	// Reads.
	EmptyItems          bool // empty collections carry "items":[] and empty statistics "entries":{}
	SelectKeepsKind     bool // $select keeps kind and selfLink
	IgnoreUnknownFilter bool // a $filter on anything but the partition is ignored, not refused
	GhostMembers        bool // a missing member reads as a success with no address
	PlainStatsKeys      bool // one member's statistics key does not double the member
	NoTrailingSpace     bool // a pool's monitor has no trailing space
	KeepQuestionMark    bool // ? in a monitor string does not become \?
	KeepSuffixes        bool // a virtual's source and destination keep the default route domain
	DropOnlyZeroSuffix  bool // reads drop %0 alone, not the partition's default route domain
	KeepSSLContext      bool // context "all" on an SSL profile is not corrected
	NoWrappedCounter    bool // a member's curSessions has not gone below zero

	// Writes.
	IgnoreUnknownFields      bool // a misspelt property is ignored, not refused
	PutKeepsOmitted          bool // PUT does not reset what it leaves out
	MissingReferenceIs400    bool // naming a missing pool or profile is 400, not 404
	InlineMembersKeepState   bool // members that survive a rewrite of the list keep health, counters and state
	OnlyDefaultClearsMonitor bool // "" and "none" leave a pool's monitor as it is
	KeepLongInterval         bool // an interval at or above the timeout is not lowered, as before 13.0
	MonitorNamesPerType      bool // two types of monitor may share a name
	MetadataEverywhere       bool // monitors, profiles, policies, nodes and members take metadata
	WeightedWithoutLimits    bool // the weighted modes do not need connection limits
	DeleteOldAddress         bool // changing a destination removes the virtual address it leaves
	ShareCommonAddress       bool // /P/address falls back to the same address in Common
	StandbyRefusesWrites     bool // only the active unit of a pair takes writes
	MemberNeedsSubPath       bool // a member names its node's folder in subPath, which is otherwise ignored, and not in its name

	// Monitors.
	ColonInMonitorDestination bool // a destination reads as *:9000, not *.9000
	DotInWildcardDestination  bool // the member's own port reads as *.*, not *:*
	MonitorPortMayChange      bool // a monitor in use may go from one port to another, and be sent *:* again

	// Policies.
	NoLegacyPolicies        bool // a policy can only be made as a draft, and published
	LegacyFlagOnUpdate      bool // a PUT or PATCH may repeat "legacy"
	PartitionsHaveDrafts    bool // a new partition comes with a Drafts folder
	DraftsHoldNoPools       bool // a pool that only a draft names can be deleted
	PolicyKeepsOrder        bool // rules, conditions and values read in their own order, not by name
	DefaultFlagsLeftOut     bool // equals, select and caseInsensitive do not read back
	PolicyAspectsRecomputed bool // requires and controls follow the rules, whatever was sent
	RedirectTakesCode       bool // a redirect may have a code other than 302
	RedirectCodeDropped     bool // without RedirectTakesCode, a code is dropped in silence, not refused
	EmptyListKeepsPolicies  bool // "policies":[] on a virtual detaches nothing
	PathsNormalized         bool // conditions see a path decoded and cleaned, without being asked
	UnmatchedLeavesPool     bool // a request that no rule forwards does not stay with its connection's last pool
	ConnectionsKeepPolicy   bool // an open connection goes on with the rules that it began with

	// Listeners.
	SNIFromCertificate      bool // a profile with no serverName is chosen by its certificate's names
	SNIWildcardAnyDepth     bool // a serverName of *.a also matches c.b.a
	SNIProfilesMayDiffer    bool // the profiles of one virtual may differ in ciphers and client authentication
	VLANsMayOverlap         bool // two virtuals on one socket clash only if their VLAN settings are the same
	NoVLANsMeansAll         bool // vlansEnabled with no list listens everywhere, not nowhere
	DisabledVirtualPassesOn bool // a disabled virtual's clients go to a wider one

	// Transactions.
	SlowCommit               bool // a commit answers VALIDATING and must be polled
	CommitStatusFollowsCause bool // a failed commit has its cause's status, not 400
	TransactionChecksAtEnd   bool // clashes are judged after the last command, so two virtuals can swap
	ReleaseAndDelete         bool // one transaction may release and delete a monitor, node or SNAT pool
	IAppsInTransactions      bool // iApps may take part

	// Traffic.
	DeleteKeepsConnections bool // deleting a member leaves its connections open
	CheckingTakesTraffic   bool // a member takes traffic before its first probe passes
	RefusalIsNotReselected bool // a connect that the member resets is passed on, whatever reselectTries says
	ServerErrorFailsProbe  bool // an HTTP 5xx fails a monitor that has no receive string
}

// QuirkNames lists the names that Enable takes.
func QuirkNames() []string {
	var names []string
	for _, f := range reflect.VisibleFields(reflect.TypeFor[Quirks]()) {
		names = append(names, f.Name)
	}
	return names
}

// Enable turns on one switch by name, ignoring case and dashes.
func (q *Quirks) Enable(name string) error {
	f := reflect.ValueOf(q).Elem().FieldByNameFunc(func(field string) bool {
		return strings.EqualFold(field, strings.ReplaceAll(name, "-", ""))
	})
	if !f.IsValid() {
		return fmt.Errorf("unknown quirk %q: choose from %s", name, strings.Join(QuirkNames(), ", "))
	}
	f.SetBool(true)
	return nil
}
