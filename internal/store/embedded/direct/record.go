package direct

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

// lenient skips two checks that whatever wrote the text has made.
var lenient = jsonv2.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

// unreported is the schema's default for a service that has no status yet.
var unreported = v1alpha1.LoadBalancerServiceStatus{ObservedGeneration: -1}

// record is a stored service. The part that a write leaves alone stays text, as a pass through
// the Go type would drop what a person wrote out in full, such as paused: false.
type record struct {
	Meta   metav1.ObjectMeta `json:"metadata"`
	Spec   jsontext.Value    `json:"spec"`
	Status jsontext.Value    `json:"status"`
}

var recordStart = fmt.Appendf(nil, `{"apiVersion":%q,"kind":%q,"metadata":`, kind.GroupVersion(), kind.Kind)

func (r *record) encode() ([]byte, error) {
	meta, err := json.Marshal(&r.Meta)
	parts := [][]byte{recordStart, meta, []byte(`,"spec":`), r.Spec}
	if len(r.Status) > 0 {
		parts = append(parts, []byte(`,"status":`), r.Status)
	}
	return slices.Concat(append(parts, []byte("}\n"))...), err
}

func (r *record) status() (status v1alpha1.LoadBalancerServiceStatus, err error) {
	if len(r.Status) == 0 {
		return unreported, nil
	}
	err = jsonv2.Unmarshal(r.Status, &status, lenient)
	return status, err
}

// decode reads a stored service as the API server would serve it.
func decode(data []byte, revision int64, into *service) error {
	var stored struct {
		Meta   metav1.ObjectMeta                   `json:"metadata"`
		Spec   v1alpha1.LoadBalancerServiceSpec    `json:"spec"`
		Status *v1alpha1.LoadBalancerServiceStatus `json:"status"`
	}
	if err := jsonv2.Unmarshal(data, &stored, lenient); err != nil {
		return fmt.Errorf("decode a stored service: %w", err)
	}
	*into = service{ObjectMeta: stored.Meta, Spec: stored.Spec, Status: unreported}
	if stored.Status != nil {
		into.Status = *stored.Status
	}
	into.ResourceVersion = strconv.FormatInt(revision, 10)
	return nil
}
