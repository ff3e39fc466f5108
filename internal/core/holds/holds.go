// Package holds decides when removals are too many to make unasked.
package holds

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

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

// ID names one hold of exactly these items, so that a release covers what was seen and no more.
func ID(since metav1.Time, items []string) string {
	sum := sha256.Sum256([]byte(strings.Join(slices.Sorted(slices.Values(items)), "\n")))
	return fmt.Sprintf("%d-%x", since.Unix(), sum[:5])
}

// Released reports whether any of the devices carries a release for the hold.
func Released(id string, balancers []v1alpha1.LoadBalancer) bool {
	return slices.ContainsFunc(balancers, func(lb v1alpha1.LoadBalancer) bool { return slices.Contains(lb.Spec.Release, id) })
}

// Show puts hold in the status in place of the one from the same source. A nil hold clears it.
func Show(status *v1alpha1.LoadBalancerStatus, source string, hold *v1alpha1.Hold) {
	status.Holds = slices.DeleteFunc(status.Holds, func(h v1alpha1.Hold) bool { return h.Source == source })
	if hold != nil {
		status.Holds = append(status.Holds, *hold)
		slices.SortFunc(status.Holds, func(a, b v1alpha1.Hold) int { return strings.Compare(a.Source, b.Source) })
	}
}
