package settings

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/pacer-lb/pacer/internal/core/appfile"
)

// AppTree says where app files are, and how they are read.
type AppTree struct {
	Dir               string
	Cluster           string
	Registry          string
	SecretEnvironment string
}

// Options says how the tree is read.
func (a *AppTree) Options(rollouts Rollouts) appfile.Options {
	return appfile.Options{Cluster: a.Cluster, Registry: a.Registry, SecretEnvironment: a.SecretEnvironment, Prefixes: rollouts.Prefixes}
}

func (a *AppTree) declare(s *Set) {
	s.section = "App files"
	s.text(&a.Dir, "apps-dir", "", "`folder` of app files, each of whose apps gets a Rollout")
	s.text(&a.Cluster, "apps-cluster", "", "read the instances in SERVICE/marathon-`name`.yaml")
	s.text(&a.Registry, "apps-registry", "", "Docker registry `host` for the images in deployments.json that name none")
	s.text(&a.SecretEnvironment, "apps-secret-environment", "",
		"restart tasks only when a secret's signature for this `name` changes, not for any")
}

// Validate implements Group.
func (a *AppTree) Validate() error {
	switch {
	case a.Dir == "" && *a != AppTree{}:
		return missing("apps-dir")
	case strings.Contains(a.Cluster, "/"):
		return fmt.Errorf("--apps-cluster: %q must be a name, as in marathon-NAME.yaml", a.Cluster)
	case strings.Contains(a.Registry, "://"):
		return errors.New("--apps-registry: give HOST or HOST:PORT, with no scheme")
	}
	return nil
}

// AppFiles says how the operator follows app files.
type AppFiles struct {
	AppTree
	Prune      bool
	PruneDelay time.Duration
}

func (a *AppFiles) declare(s *Set) {
	a.AppTree.declare(s)
	s.toggle(&a.Prune, "prune", false, "drain and delete an app that has left the app files, under the removal guard")
	s.duration(&a.PruneDelay, "prune-delay", 10*time.Second, time.Second, "how long an app must be missing before it is pruned")
}
