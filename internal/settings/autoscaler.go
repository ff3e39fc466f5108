package settings

import (
	"errors"
	"fmt"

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
	if _, err := zookeeper.ParseEnsemble(a.ZooKeeper); a.ZooKeeper != "" && err != nil {
		return fmt.Errorf("--zookeeper: %w", err)
	}
	return nil
}

func (a *Autoscaler) needs(r *Run) error {
	if a.ZooKeeper != "" && !r.Rollouts.Enabled {
		return errors.New("--zookeeper needs --enable-rollouts")
	}
	return nil
}
