package marathonwriter

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"testing"

	marathonsim "github.com/pacer-lb/pacer/hack/sim/marathon"
	"github.com/pacer-lb/pacer/sources/marathon"
)

func newWriter(t *testing.T, options marathonsim.Options) (*marathonsim.Cluster, Writer) {
	t.Helper()
	options.NoTraffic = true
	sim, err := marathonsim.Start(options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(sim.Close)
	client, err := marathon.NewClient(marathon.Config{URLs: sim.URLs()})
	if err = errors.Join(err, sim.Deploy(marathonsim.App{ID: "/web", Instances: 1})); err != nil {
		t.Fatal(err)
	}
	return sim, Writer{client}
}

func TestAWriteGoesOnceAndSaysWhetherItMayHaveLanded(t *testing.T) {
	const invalid = `{"message":"Object is not valid","details":[{"path":"/cpus","errors":["too few"]}]}`
	for _, c := range []struct {
		fault           marathonsim.Fault
		landed, invalid bool
		text            string
	}{
		{marathonsim.LoseReply, true, false, ""},
		{marathonsim.Fault{Status: http.StatusServiceUnavailable}, true, false, "503"},
		{marathonsim.Fault{Status: http.StatusConflict, Body: `{"message":"App is locked"}`}, false, false, "409 Conflict: App is locked"},
		{marathonsim.Fault{Status: http.StatusUnprocessableEntity, Body: invalid}, false, true, "not valid; /cpus: too few"},
		{marathonsim.Fault{Status: http.StatusBadRequest, Body: `{"message":"Invalid JSON","details":"text"}`}, false, true, "Invalid JSON"},
		{marathonsim.Fault{Status: http.StatusTemporaryRedirect}, false, false, "does not follow"},
		{marathonsim.Fault{Status: http.StatusUnauthorized}, false, false, "--dcos-auth-token"},
	} {
		sim, writer := newWriter(t, marathonsim.Options{Endpoints: 3})
		if _, err := writer.Info(t.Context()); err != nil { // The transport repeats some requests on a reused connection.
			t.Fatal(err)
		}
		sim.ClearLogs()
		sim.SetFault(func(marathonsim.Request) marathonsim.Fault { return c.fault })
		failed, ok := errors.AsType[*Error](writer.Delete(t.Context(), "/web", false))
		if !ok || failed.MayHaveLanded != c.landed || failed.Invalid != c.invalid || !strings.Contains(failed.Error(), c.text) || len(sim.Requests()) != 1 {
			t.Errorf("%+v: got %#v after %d requests", c.fault, failed, len(sim.Requests()))
		}
	}
}

func TestAWriteDoesNotMoveToAnotherEndpoint(t *testing.T) {
	sim, writer := newWriter(t, marathonsim.Options{Endpoints: 2})
	if err := sim.SetDown(0, true); err != nil {
		t.Fatal(err)
	}
	if failed, ok := errors.AsType[*Error](writer.Scale(t.Context(), "/web", 2, false)); !ok || failed.MayHaveLanded || len(sim.Requests()) > 0 {
		t.Errorf("got %#v and %v", failed, sim.Requests())
	}
}

func TestAWriteNeverReachesAnotherAppsRoute(t *testing.T) {
	sim, writer := newWriter(t, marathonsim.Options{})
	if err := writer.Delete(t.Context(), "/web/tasks", false); err == nil || len(sim.Requests()) > 0 {
		t.Errorf("got %v and %v", err, sim.Requests())
	}
}

func TestAWriteNeverReachesAnotherCluster(t *testing.T) {
	sim, writer := newWriter(t, marathonsim.Options{FrameworkID: "theirs"})
	writer.AdmitOnly(func(_ context.Context, id string) error {
		return &marathon.OtherClusterError{Followed: "ours", Found: id}
	})
	failed, ok := errors.AsType[*Error](writer.Scale(t.Context(), "/web", 9, true))
	wrote := slices.ContainsFunc(sim.Requests(), func(r marathonsim.Request) bool { return r.Method != http.MethodGet })
	if !ok || failed.MayHaveLanded || marathon.ReasonOf(failed) != marathon.ReasonOtherCluster || wrote {
		t.Errorf("got %#v and %v", failed, sim.Requests())
	}
}
