// Package holds decides when removals are too many to make unasked, and when a person has released them.
package holds

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

const maxExamples = 20

// Threshold is the size from which removals are held.
type Threshold struct {
	// Percent is the share of the estate. Above 100, nothing is ever held.
	Percent int
	// Minimum is the least number of removals.
	Minimum int
}

// Default holds a quarter of the estate, and at least three.
var Default = Threshold{Percent: 25, Minimum: 3}

// Exceeded reports whether removing gone out of total must be held.
func (t Threshold) Exceeded(gone, total int) bool {
	return gone > 0 && gone >= t.Minimum && gone*100 >= t.Percent*total
}

// Removals are what one source would remove.
type Removals struct {
	Source string
	// Items go into the hold's id, so that a release covers what was seen and no more.
	Items []string
	// Names are shown to people, and may repeat.
	Names             []string
	Services, Members int
}

// Hold returns the hold on the removals. It carries on from earlier, or begins now if that is nil.
func (r Removals) Hold(earlier *v1alpha1.Hold, now time.Time) *v1alpha1.Hold {
	since := metav1.NewTime(now).Rfc3339Copy()
	if earlier != nil {
		since = earlier.Since
	}
	sum := sha256.Sum256([]byte(strings.Join(slices.Sorted(slices.Values(r.Items)), "\n")))
	names := slices.Compact(slices.Sorted(slices.Values(r.Names)))
	return &v1alpha1.Hold{
		Source: r.Source, ID: fmt.Sprintf("%d-%x", since.Unix(), sum[:5]), Since: since,
		Services: int32(r.Services), Members: int32(r.Members), Examples: slices.Clone(names[:min(len(names), maxExamples)]),
	}
}

// Stored returns a copy of the oldest hold from the source that a device shows, or nil. So a hold outlives a restart.
func Stored(source string, balancers []v1alpha1.LoadBalancer) *v1alpha1.Hold {
	var oldest *v1alpha1.Hold
	for i := range balancers {
		hold := balancers[i].Status.Hold(source)
		if hold != nil && (oldest == nil || hold.Since.Before(&oldest.Since)) {
			oldest = hold
		}
	}
	return oldest.DeepCopy()
}

// Released reports whether any of the devices carries a release for the hold.
func Released(hold *v1alpha1.Hold, balancers []v1alpha1.LoadBalancer) bool {
	return slices.ContainsFunc(balancers, func(lb v1alpha1.LoadBalancer) bool { return slices.Contains(lb.Spec.Release, hold.ID) })
}

// Show puts hold in the status in place of the one from the same source. A nil hold clears it.
func Show(status *v1alpha1.LoadBalancerStatus, source string, hold *v1alpha1.Hold) {
	status.Holds = slices.DeleteFunc(status.Holds, func(h v1alpha1.Hold) bool { return h.Source == source })
	if hold != nil {
		status.Holds = append(status.Holds, *hold)
		slices.SortFunc(status.Holds, func(a, b v1alpha1.Hold) int { return strings.Compare(a.Source, b.Source) })
	}
}
