package v1alpha1

// ReasonUnsafe stalls a Rollout whose new version could not start without a loss.
const ReasonUnsafe = "Unsafe"

// The reasons of a Degraded Rollout that leaves something in Marathon as it is.
const (
	ReasonForeignApp       = "ForeignApp"
	ReasonAppKept          = "AppKept"
	ReasonInstancesWaiting = "InstancesWaiting"
)
