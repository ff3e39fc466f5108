// Package marks names what app files leave on stored objects.
package marks

// The labels and annotations.
const (
	// Managed is the label, set to "true", of a Rollout that follows the tree.
	Managed = "pacer.dev/app-files"
	// File is the annotation that names a Rollout's file, from the root of the tree.
	File = "pacer.dev/file"
	// DeployGroup is the annotation of a Rollout whose image is from deployments.json.
	DeployGroup = "pacer.dev/deploy-group"
	// FileLabels and FileAnnotations are the annotations that list, with commas, the keys that a manifest gave.
	FileLabels      = "pacer.dev/file-labels"
	FileAnnotations = "pacer.dev/file-annotations"
	// Problem is the annotation that says why a Rollout does not follow its file.
	Problem = "pacer.dev/file-problem"
	// Pruning is the annotation that says since when a Rollout's app is being removed.
	Pruning = "pacer.dev/pruning"

	// Condition is False on every LoadBalancer while the tree has an error.
	Condition = "AppFilesValid"
	// Hold is the source of held prunes. Its services are apps, and its members their tasks.
	Hold = "AppFiles"
)

// Passing returns the annotations that a Rollout has only while they apply, and that no file can set.
func Passing() []string { return []string{Problem, Pruning, DeployGroup, FileLabels, FileAnnotations} }
