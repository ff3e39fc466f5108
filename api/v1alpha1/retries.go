package v1alpha1

// The default and the limit of Settings.Retries.
const (
	DefaultRetries = 3
	MaxRetries     = 10
)
