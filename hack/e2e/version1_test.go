package e2e

import (
	"archive/zip"
	"encoding/json"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/hack/harness"
	bigipsim "github.com/pacer-lb/pacer/hack/sim/bigip"
	marathonsim "github.com/pacer-lb/pacer/hack/sim/marathon"
)

// testdata/version1.zip was written by the build of commit 66fa79a, against its simulators. It must never be made anew.
//
//	data/          its data directory, without the credentials
//	backup.json    its backup
//	writes.json    its writes to the BIG-IP, which leave its marks there
//	marathon.json  Marathon's apps at the end
//
// /guarded has declared TLS and an allow-list, /drained a disabled member, and /paused a new address that a pause holds back.
// The Rollout of /released was undone, and the service static is hand-written.
const version1Allowed = "127.0.0.0/8"

// version1Stack has the framework id and the device address that the stored objects name.
func version1Stack() harness.StackOptions {
	return harness.StackOptions{
		Marathon: marathonsim.Options{FrameworkID: "version-1", NoTraffic: true},
		BigIP:    bigipsim.Options{Listen: "127.0.66.79:18443", NoTraffic: true},
		Args:     []string{"--enable-rollouts"},
	}
}

type deviceWrite struct{ Method, Path, Body string }

func TestWhatVersion1StoredOpensWhole(t *testing.T) {
	if !harness.WideLoopback() {
		t.Skip("needs the device's loopback address")
	}
	s := newSite(t, version1Stack())
	archive, err := zip.OpenReader("testdata/version1.zip")
	harness.Must(t, err)
	defer func() { harness.Must(t, archive.Close()) }()
	harness.Must(t, os.CopyFS(s.Pacer.Dir, archive))
	read := func(name string) []byte {
		content, err := fs.ReadFile(archive, name)
		harness.Must(t, err)
		return content
	}
	harness.Must(t, s.Marathon.Load(read("marathon.json")))
	var writes []deviceWrite
	harness.Must(t, json.Unmarshal(read("writes.json"), &writes))
	for _, w := range writes {
		s.byHand(t, w.Method, w.Path, "", w.Body)
	}
	virtuals, apps, disabled := s.BigIP.Virtuals(), s.Marathon.AppIDs(), s.Marathon.Tasks("/drained")[0]

	nothingMoved := func(t *testing.T) {
		t.Helper()
		harness.Must(t, s.Pacer.WaitVerifies(3))
		for _, before := range virtuals {
			now, _ := s.BigIP.Virtual(before.FullPath)
			harness.Must(t, same(before.FullPath, []any{now.Destination, now.Source, now.Profiles}, []any{before.Destination, before.Source, before.Profiles}))
		}
		harness.Must(t, same("virtual servers", len(s.BigIP.Virtuals()), len(virtuals)))
		harness.Must(t, s.InStep("/guarded", "/drained"))
		harness.Must(t, same("the disabled member takes traffic", s.takesTraffic(disabled), false))
		harness.Must(t, same("Marathon's apps", s.Marathon.AppIDs(), apps))
	}
	holdsEverything := func(t *testing.T) {
		t.Helper()
		s.becomes(t, "/guarded", v1alpha1.ReasonApplied)
		s.becomes(t, "/paused", v1alpha1.ReasonPaused)
		harness.Must(t, contains(s.Pacer.Run(t, "backup").Stdout, version1Allowed, "/Common/clientssl", disabled.ID, `"static"`, `"VERSION": "bad"`))
		nothingMoved(t)
		harness.Must(t, same("services", len(s.stored(t, revision)), 5))
	}

	step(t, "the data directory", func(t *testing.T) {
		harness.Must(t, s.Pacer.Start())
		holdsEverything(t)
		s.balancerShows(t, "no inheritance or orphan", func(status v1alpha1.LoadBalancerStatus) error {
			return same("inherited and orphaned", len(status.Inherited)+len(status.Orphans), 0)
		})
		s.exits(t, 1, []string{"rollout", "status", "/released"}, "RolledBack", "the rollout was undone")
	})
	step(t, "the marks alone", func(t *testing.T) {
		harness.Must(t, s.Pacer.Stop())
		// The first step may have renewed them.
		for _, w := range slices.DeleteFunc(writes, func(w deviceWrite) bool { return !strings.Contains(w.Body, "pacer:1,") }) {
			s.restoreMark(t, w)
		}
		harness.Must(t, s.Pacer.Wipe())
		harness.Must(t, s.Pacer.Start())
		s.becomes(t, "/paused", v1alpha1.ReasonNewStore)
		nothingMoved(t)
	})
	step(t, "the backup", func(t *testing.T) {
		s.Pacer.Run(t, "restore", filepath.Join(s.Pacer.Dir, "backup.json"))
		holdsEverything(t)
	})
}

// restoreMark gives an object the mark that it was made with.
func (s site) restoreMark(t *testing.T, w deviceWrite) {
	t.Helper()
	var object struct {
		Name        string          `json:"name"`
		Partition   string          `json:"partition"`
		Description string          `json:"description,omitempty"`
		Metadata    json.RawMessage `json:"metadata,omitempty"`
	}
	harness.Must(t, json.Unmarshal([]byte(w.Body), &object))
	body, err := json.Marshal(object)
	harness.Must(t, err)
	if path := "/" + object.Partition + "/" + object.Name; w.Method == http.MethodPost && s.BigIP.Dump(path) != "" {
		s.byHand(t, http.MethodPatch, w.Path, path, string(body))
	}
}
