package deploy

import (
	"cmp"
	"encoding/json"
	"os"
	"os/user"
	"reflect"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

// sign says who is changing the spec. For a named token, the embedded store puts that name in its place.
func sign(ro *v1alpha1.Rollout) {
	metav1.SetMetaDataAnnotation(&ro.ObjectMeta, v1alpha1.RequestedByAnnotation, Requester())
	// In a cluster these can only be stale, from a manifest that was saved from an embedded store.
	delete(ro.Annotations, v1alpha1.DefinitionByAnnotation)
	delete(ro.Annotations, v1alpha1.RequestByAnnotation)
}

// Requester names who runs this command, as USER@HOST.
func Requester() string {
	name := "unknown"
	if account, err := user.Current(); err == nil {
		name = account.Username
	}
	host, _ := os.Hostname()
	return cmp.Or(os.Getenv("SUDO_USER"), name) + "@" + cmp.Or(host, "unknown")
}

// signedEdit signs a change of the spec. One that changes nothing keeps the name of whoever asked before.
func signedEdit(ro *v1alpha1.Rollout, change func(*v1alpha1.Rollout) error) error {
	before := asData(&ro.Spec)
	if err := change(ro); err != nil {
		return err
	}
	if !reflect.DeepEqual(before, asData(&ro.Spec)) {
		sign(ro)
	}
	return nil
}

// asData looks past the layout of the app's JSON.
func asData(spec *v1alpha1.RolloutSpec) (data any) {
	text, _ := json.Marshal(spec) // The store refuses a spec that cannot be written.
	_ = json.Unmarshal(text, &data)
	return data
}
