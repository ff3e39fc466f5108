package cluster_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/pacer-lb/pacer/hack/cluster"
	"github.com/pacer-lb/pacer/hack/harness"
)

func TestAClusterTakesTheManifestsOfAnApp(t *testing.T) {
	t.Parallel()
	c := cluster.Shared(t)
	namespace, file := c.Namespace(t), filepath.Join(t.TempDir(), "web.json")
	harness.Must(t, os.WriteFile(file, []byte(`{"id":"/shop/web","cmd":"serve","disk":10,"env":{"TOKEN":"a","ON":"yes"},"taskKillGracePeriodSeconds":9,
		"container":{"docker":{"image":"web"},"portMappings":[{"containerPort":80,"name":"http"},{"containerPort":80},{"protocol":"udp"}]},
		"networks":[{"mode":"container/bridge"}],"constraints":[["hostname","UNIQUE"]],"labels":{"a\nkind: x":"b"},
		"healthChecks":[{"protocol":"COMMAND","command":{"value":"true"}}],"readinessChecks":[{"portName":"http"}]}`), 0o600))
	result, err := harness.Exec(nil, "shift", "--manifests", file, "--service", namespace+"/web", "--node-ports")
	if err != nil || result.Code != 0 {
		t.Fatalf("%v: %s", err, result)
	}
	out, err := c.Try("kubectl", result.Stdout, "apply", "--dry-run=server", "--validate=strict", "-f", "-")
	harness.Must(t, err)
	contains(t, out, "deployment.apps/web created", "service/web created")
}
