package strategy

import "errors"

const whyNoPods = "Marathon cannot scale a pod down by killing chosen instances, so pacer could not drain them first; " +
	"deploy it through Marathon, and pacer will follow its instances"

// ErrPod refuses a pod's definition where an app's belongs.
var ErrPod = errors.New("this is a pod, which cannot be rolled out: " + whyNoPods)

// PodRefusal is for a Rollout whose id is that of a running pod.
func PodRefusal(id string) string { return id + " is a pod, which cannot be rolled out: " + whyNoPods }

// isPod leaves alone an app that merely has a stray field.
func isPod(doc object) bool {
	if spec, isStatus := doc["spec"].(object); isStatus && spec["containers"] != nil {
		return true
	}
	_, listsContainers := doc["containers"].([]any)
	return listsContainers && doc["cmd"] == nil && doc["args"] == nil && doc["container"] == nil
}
