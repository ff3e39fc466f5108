package doctor

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/yaml"
)

func TestRightsAreThoseOfTheRoles(t *testing.T) {
	compareRights(t, "role.yaml", rights)
	compareRights(t, "endpoints_role.yaml", append(slices.Clip(endpointRights), nodeRight))
}

func compareRights(t *testing.T, file string, rights []right) {
	t.Helper()
	text, err := os.ReadFile("../../../config/rbac/" + file)
	if err != nil {
		t.Fatal(err)
	}
	var granted, checked []string
	for document := range strings.SplitSeq(string(text), "---\n") {
		var role rbacv1.Role
		if err := yaml.Unmarshal([]byte(document), &role); err != nil {
			t.Fatal(err)
		}
		for _, rule := range role.Rules {
			for _, group := range rule.APIGroups {
				for _, resource := range rule.Resources {
					granted = append(granted, strings.Join([]string{group, resource, strings.Join(rule.ResourceNames, " "), strings.Join(rule.Verbs, " ")}, "|"))
				}
			}
		}
	}
	for _, r := range rights {
		checked = append(checked, strings.Join([]string{r.group, r.resource, r.name, r.verbs}, "|"))
	}
	slices.Sort(granted)
	slices.Sort(checked)
	if diff := cmp.Diff(granted, checked); diff != "" {
		t.Errorf("rights (-%s +doctor):\n%s", file, diff)
	}
}
