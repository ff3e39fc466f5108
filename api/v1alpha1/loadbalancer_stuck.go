package v1alpha1

// Conditions of a LoadBalancer that are present while a loop has work and makes no progress.
const (
	// ConditionStuck is about the central pacer's loops, and is on every LoadBalancer.
	ConditionStuck = "Stuck"
	// ConditionMemberStuck is about those of the member of a fleet that drives this device.
	ConditionMemberStuck = "MemberStuck"
)

// ReasonNoProgress is the reason of both.
const ReasonNoProgress = "NoProgress"
