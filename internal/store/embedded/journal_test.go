package embedded

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/history"
	"github.com/pacer-lb/pacer/internal/core/journal"
	"github.com/pacer-lb/pacer/internal/core/rights"
	"github.com/pacer-lb/pacer/internal/store/journals"
)

func TestHistoryAndTokens(t *testing.T) {
	ctx, s := t.Context(), startForTokens(t, t.TempDir())
	self, admin := clientFor(t, s.Config()), client.WithFieldOwner(clientFor(t, s.local), "kubectl-edit")
	deployer, operator := clientFor(t, s.issue(t, "ci", rights.Deployer, "/shop")), clientFor(t, s.issue(t, "ops", rights.Operator))
	const line = "2026-03-01T03:10:00.000Z\tpause\tann\tpaused\n"

	t.Run("a token cannot choose who asked", func(t *testing.T) {
		ro := rolloutOf("/shop/web", "")
		must(t, admin.Create(ctx, ro))
		forged := fmt.Sprintf(`"metadata":{"annotations":{%q:%q,%q:"ann"},"managedFields":[{"manager":"ann","operation":"Update",`+
			`"apiVersion":"pacer.dev/v1alpha1","time":"2100-01-01T00:00:00Z","fieldsType":"FieldsV1","fieldsV1":{"f:spec":{"f:app":{}}}}]}`,
			v1alpha1.ChangesAnnotation, line, v1alpha1.DefinitionByAnnotation)
		for _, token := range []client.Client{deployer, operator} {
			must(t, token.Patch(ctx, ro, merge("{"+forged+"}")))
			entries, _ := history.Record(ro, &v1alpha1.RolloutStatus{Target: &v1alpha1.Revision{Name: "a"}}, time.Now())
			if entries[0].By != "kubectl-edit" {
				t.Errorf("the revision is by %q", entries[0].By)
			}
		}
		must(t, deployer.Patch(ctx, ro, merge("{"+forged+`,"spec":{"paused":true}}`), client.FieldOwner(history.CLIManager)))
		must(t, operator.Patch(ctx, ro, merge(`{"metadata":{"annotations":null},"spec":{"paused":false}}`)))
		report, err := journals.Read(ctx, admin, "edge", "/shop/web", time.Time{})
		must(t, err)
		var got []string
		for _, entry := range report.Entries {
			got = append(got, entry.Who+": "+entry.What)
		}
		want := []string{"admin with kubectl-edit: new, with the method crossover", "token:ci: paused", "token:ops: resumed"}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("(-want +got):\n%s", diff)
		}
	})

	t.Run("a token reads only its records, and writes none", func(t *testing.T) {
		part := &v1alpha1.ChangeArchive{ObjectMeta: inEdge("part-00")}
		add := func(object, name, app string, apps ...string) {
			subject := journal.Subject{Object: object, Name: name, App: app}
			part.Records = append(part.Records, v1alpha1.ChangeRecord{ChangeSubject: subject, Apps: apps, Changes: line})
		}
		add(journal.OfService, "own", "/shop/web")
		add(journal.OfService, "other", "/shopping")
		add(journal.OfService, "group", "blue", "/shop/a")
		add(journal.OfService, "shared", "green", "/shop/a", "/shopping")
		add(journal.OfService, "static", "")
		add(journal.OfRollout, "own-rollout", "/shop/web")
		add(journal.OfRollout, "other-rollout", "/shopping")
		add(journal.OfDevice, "lb", "")
		add(journal.OfAgent, "host", "")
		must(t, self.Create(ctx, part))
		for want, c := range map[string]client.WithWatch{
			"own group own-rollout lb":              deployer,
			"own other group shared static lb host": clientFor(t, s.issue(t, "eyes", rights.Viewer)),
		} {
			var one v1alpha1.ChangeArchive
			var all v1alpha1.ChangeArchiveList
			must(t, errors.Join(c.Get(ctx, client.ObjectKeyFromObject(part), &one), c.List(ctx, &all, client.InNamespace("edge"))))
			for _, seen := range []v1alpha1.ChangeArchive{one, all.Items[0]} {
				var names []string
				for _, record := range seen.Records {
					names = append(names, record.Name)
				}
				if got := strings.Join(names, " "); got != want {
					t.Errorf("got %q, want %q", got, want)
				}
			}
			_, err := c.Watch(ctx, &all, client.InNamespace("edge"))
			wantError(t, err, "does not allow this")
		}
		wantError(t, operator.Update(ctx, part), "does not allow this")
		wantError(t, operator.Delete(ctx, part), "does not allow this")
	})
}
