package settings

import (
	"github.com/pacer-lb/pacer/sources/zookeeper"
)

// Autoscaler says where sizes come from.
type Autoscaler struct {
	ZooKeeper string
}

func (a *Autoscaler) declare(s *Set) {
	s.section = "Autoscaler"
	s.text(&a.ZooKeeper, "zookeeper", "", "take the sizes of autoscaled Rollouts from these `servers`, such as zk1:2181,zk2:2181/chroot")
}

// Validate implements Group.
func (a *Autoscaler) Validate() error {
	if a.ZooKeeper == "" {
		return nil
	}
	_, err := zookeeper.ParseEnsemble(a.ZooKeeper)
	return named("zookeeper", err)
}
