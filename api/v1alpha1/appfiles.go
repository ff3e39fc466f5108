package v1alpha1

// What app files leave on stored objects.
const (
	// AppFilesLabel is "true" on a Rollout that follows the tree of app files.
	AppFilesLabel = "pacer.dev/app-files"
	// FileAnnotation names a Rollout's file, from the root of the tree.
	FileAnnotation = "pacer.dev/file"
	// DeployGroupAnnotation is on a Rollout whose image is from deployments.json.
	DeployGroupAnnotation = "pacer.dev/deploy-group"
	// FileLabelsAnnotation and FileAnnotationsAnnotation list, with commas, the keys that a manifest gave.
	FileLabelsAnnotation      = "pacer.dev/file-labels"
	FileAnnotationsAnnotation = "pacer.dev/file-annotations"
	// FileProblemAnnotation says why a Rollout does not follow its file.
	FileProblemAnnotation = "pacer.dev/file-problem"
	// FileCutAnnotation says whether that problem is that the file has lost its end. Only "false" rules it out.
	FileCutAnnotation = "pacer.dev/file-cut"
	// PruningAnnotation says since when a Rollout's app is being removed.
	PruningAnnotation = "pacer.dev/pruning"

	// ConditionAppFilesValid is False on every LoadBalancer while the tree has an error.
	ConditionAppFilesValid = "AppFilesValid"
	// HoldAppFiles is the source of held prunes. Its services are apps, and its members their tasks.
	HoldAppFiles = "AppFiles"
)
