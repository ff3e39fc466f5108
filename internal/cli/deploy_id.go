package cli

import (
	"github.com/spf13/cobra"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

// withIDPolicy declares --id-policy, and adds it to what tune sets.
func withIDPolicy(cmd *cobra.Command, tune func(*v1alpha1.RolloutSpec) error) func(*v1alpha1.RolloutSpec) error {
	policies := map[string]v1alpha1.IDPolicy{"keep": v1alpha1.IDKeep, "versioned": v1alpha1.IDVersioned}
	usage := "whether the app keeps its id, or each version gets one, which is faster (initially keep)"
	choice := choiceFlag(cmd, "id-policy", usage, "keep", "versioned")
	return func(spec *v1alpha1.RolloutSpec) error {
		if policy, given := policies[choice.name]; given {
			spec.IDPolicy = policy
		}
		return tune(spec)
	}
}
