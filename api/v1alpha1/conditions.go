package v1alpha1

// Condition types. Flux and Argo CD read Ready, Reconciling and Stalled as health.
const (
	// ConditionReady is true when the devices accepted this generation, or a device is in working order.
	ConditionReady = "Ready"
	// ConditionReconciling is present while pacer is still working towards the spec.
	ConditionReconciling = "Reconciling"
	// ConditionStalled is present while a person has to act.
	ConditionStalled = "Stalled"
	// ConditionDegraded is present while something deserves a look but blocks nothing.
	ConditionDegraded = "Degraded"
	// ConditionOverridden is present while declared and generated settings differ.
	ConditionOverridden = "Overridden"
	// ConditionMarathonFresh, on a LoadBalancer, is true while Marathon can be read.
	ConditionMarathonFresh = "MarathonFresh"
)

// Reasons of conditions, device reports and problems.
const (
	ReasonApplied          = "Applied"
	ReasonProgressing      = "Progressing"
	ReasonRemoving         = "Removing"
	ReasonRefused          = "Refused"
	ReasonConflict         = "Conflict"
	ReasonUnsupported      = "Unsupported"
	ReasonUnreachable      = "Unreachable"
	ReasonPaused           = "Paused"
	ReasonDryRun           = "DryRun"
	ReasonNoDevice         = "NoDevice"
	ReasonNoSettings       = "NoSettings"
	ReasonAwaitingApproval = "AwaitingApproval"
	ReasonInvalidLabel     = "InvalidLabel"
	ReasonGuardNotInForce  = "GuardNotInForce"
	ReasonInvalidSpec      = "InvalidSpec"
	ReasonRemovalHeld      = "RemovalHeld"
	ReasonStandbyBehind    = "StandbyBehind"
	ReasonDeviceWarning    = "DeviceWarning"
	ReasonDeclaredDiffers  = "DeclaredDiffers"

	ReasonHandedOver          = "HandedOver"
	ReasonNamespaceNotAllowed = "NamespaceNotAllowed"
	ReasonServiceNotFound     = "ServiceNotFound"
	ReasonPortNotFound        = "PortNotFound"
	ReasonEndpointsUnknown    = "EndpointsUnknown"

	ReasonVerified      = "Verified"
	ReasonLoginRefused  = "LoginRefused"
	ReasonUntrusted     = "Untrusted"
	ReasonMisconfigured = "Misconfigured"
	ReasonRepeatedDrift = "RepeatedDrift"
)

// Conditions of a LoadBalancer that are present while a loop has work and makes no progress.
const (
	// ConditionStuck is about the central pacer's loops, and is on every LoadBalancer.
	ConditionStuck = "Stuck"
	// ConditionMemberStuck is about those of the member of a fleet that drives this device.
	ConditionMemberStuck = "MemberStuck"
)

// ReasonNoProgress is the reason of both.
const ReasonNoProgress = "NoProgress"

// ReasonUnsafe stalls a Rollout whose new version could not start without a loss.
const ReasonUnsafe = "Unsafe"

// The reasons of a Degraded Rollout that leaves something in Marathon as it is.
const (
	ReasonForeignApp       = "ForeignApp"
	ReasonAppKept          = "AppKept"
	ReasonInstancesWaiting = "InstancesWaiting"
)
