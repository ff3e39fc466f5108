package bigip

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	bigipsim "github.com/pacer-lb/pacer/hack/sim/bigip"
)

func TestAReportIsTheSameWhicheverPartitionAnswersFirst(t *testing.T) {
	r := newRig(t, bigipsim.Quirks{}, func(c *Config) { c.Partitions = []string{"mesos", "other"} })
	r.admin(http.MethodPost, "ltm/virtual-address", fmt.Sprintf(`{"name":%[1]q,"partition":"Common","address":%[1]q}`, front))
	for i, partition := range r.config.Partitions {
		r.admin(http.MethodPost, "ltm/virtual", fmt.Sprintf(
			`{"name":"office","partition":%q,"destination":"/Common/%s:80","ipProtocol":"tcp","source":"192.168.%d.0/24"}`, partition, front, i))
	}
	r.restart()
	r.apply(routed("a", "a.example"))

	warningsIfLate := func(partition string) []string {
		r.holdVirtuals(partition)
		r.must(r.driver.Verify(t.Context()))
		return r.driver.Check("a").Warnings
	}
	warnings := warningsIfLate("other")
	r.equal("warnings", 2, len(warnings))
	r.equal("warnings when the first partition is late", warnings, warningsIfLate("mesos"))
}

// holdVirtuals has a verify get a partition's virtual servers only once its other reader has come to the last collection.
func (r *rig) holdVirtuals(partition string) {
	lastKind, lastPartition := partitionKinds[len(partitionKinds)-1], r.config.Partitions[len(r.config.Partitions)-1]
	lastAsked := make(chan struct{})
	release := sync.OnceFunc(func() { close(lastAsked) })
	r.device.SetFault(func(q bigipsim.Request) bigipsim.Fault {
		switch {
		case strings.Contains(q.Path, string(lastKind)+"?") && strings.Contains(q.Path, lastPartition):
			release()
		case strings.Contains(q.Path, "ltm/virtual?") && strings.Contains(q.Path, partition):
			<-lastAsked
		}
		return bigipsim.NoFault
	})
}
