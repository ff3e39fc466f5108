// Package appfile is the one reader of app files: a tree of them gives Rollouts, one gives a Definition, and any give a Listing.
package appfile

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/document"
)

// Options say how files are read.
type Options struct {
	// Cluster picks the files named marathon-CLUSTER.yaml.
	Cluster string
	// Registry goes before the images in deployments.json.
	Registry string
	// SecretEnvironment picks the signature of a secret. Empty means all of them.
	SecretEnvironment string
	// Prefixes limit the app ids. None means all.
	Prefixes []string
	// CheckLabels refuses an app whose labels would stall its Rollout.
	CheckLabels bool
	// Defaults, a JSON object, are the shared defaults under which labels are checked.
	Defaults []byte
}

// Tree is what the files say. It shares its Rollouts with later readings, so they must not be changed.
type Tree struct {
	// Apps are sorted by id, which no two share.
	Apps []App
	// Problems may repeat, as a template's key comes up once for each instance.
	Problems []Problem
	// BeingWritten says that a file has only just changed, and must be read again.
	BeingWritten bool
}

// App is one app that the files define.
type App struct {
	ID      string
	File    string
	Line    int
	Rollout *v1alpha1.Rollout
	// Named says that the file chose the Rollout's name.
	Named bool
	// Instance says that it is from a marathon-CLUSTER.yaml.
	Instance bool

	// bare is the JSON of an instance's app without PaaSTA's defaults.
	bare string
}

// Level says how much a problem matters by itself. Any is an error once it holds back a Rollout.
type Level int

// The levels. A quiet problem is not worth showing.
const (
	Quiet Level = iota
	Warning
	Error
)

// Problem is something wrong with a file.
type Problem struct {
	File    string
	Line    int
	Message string
	Level   Level
	// LostEnd says that the file was cut at the end of a line, which only an earlier reading can show.
	LostEnd bool

	// app is left out because of the problem.
	app string
	// unknown is a file or folder that may define apps other than those in the tree, such as the ids that it mentions.
	unknown  string
	mentions []string
	// mayBeCut says that even the apps found in unknown may be incomplete.
	mayBeCut bool
}

func (p Problem) String() string {
	return document.InFile(p.File, document.FaultAt(p.Line, "%s", p.Message)).Error()
}

// WhyMissing returns the problem that may be why the tree lacks an app that was in file, or nil if the app is really gone.
func (t *Tree) WhyMissing(id, file string) *Problem {
	return cmp.Or(
		t.find(func(p Problem) bool { return p.app == id }),
		t.find(func(p Problem) bool { return p.unknown != "" && strings.HasPrefix(file+"/", p.unknown+"/") }),
		t.find(func(p Problem) bool { return p.mayHaveTaken(id) }),
	)
}

// mayHaveTaken reports whether the app may have moved to the file that cannot be read.
func (p Problem) mayHaveTaken(id string) bool {
	if isInstanceFile(p.unknown) && strings.HasPrefix(id, instanceID(path.Base(path.Dir(p.unknown)), "")) {
		return true
	}
	return slices.Contains(p.mentions, id)
}

// MayBeCut returns the reason why a file's apps must take nothing away from their Rollouts, or nil.
func (t *Tree) MayBeCut(file string) *Problem {
	return t.find(func(p Problem) bool { return p.mayBeCut && p.unknown == file })
}

func (t *Tree) find(match func(Problem) bool) *Problem {
	if i := slices.IndexFunc(t.Problems, match); i >= 0 {
		return &t.Problems[i]
	}
	return nil
}

// OtherName is the Rollout's name when another app has taken its usual one, as with /a/b and /a-b.
func (a App) OtherName() string {
	return fmt.Sprintf("%s-%.4x", usualName(a.ID), sha256.Sum256([]byte(a.ID)))
}

func usualName(id string) string { return strings.ReplaceAll(id[1:], "/", "-") }

// dropDuplicates drops the apps that share an id or a chosen name, and puts the tree in order.
func (t *Tree) dropDuplicates() {
	slices.SortStableFunc(t.Apps, func(a, b App) int { return cmp.Compare(a.ID, b.ID) })
	claims := map[string][]App{}
	subjects := func(a App) []string {
		if a.Named {
			return []string{"the app " + a.ID, "the Rollout " + a.Rollout.Name}
		}
		return []string{"the app " + a.ID}
	}
	for _, a := range t.Apps {
		for _, subject := range subjects(a) {
			claims[subject] = append(claims[subject], a)
		}
	}
	t.Apps = slices.DeleteFunc(t.Apps, func(a App) bool {
		for _, subject := range subjects(a) {
			if i := slices.IndexFunc(claims[subject], func(other App) bool { return other != a }); i >= 0 {
				other := claims[subject][i]
				t.Problems = append(t.Problems, Problem{File: a.File, Line: a.Line, Level: Error, app: a.ID, unknown: a.File,
					Message: fmt.Sprintf("%s is also defined at %s:%d", subject, other.File, other.Line)})
				return true
			}
		}
		return false
	})
	taken := map[string]bool{}
	for i, a := range t.Apps {
		if !a.Named && (taken[a.Rollout.Name] || claims["the Rollout "+a.Rollout.Name] != nil) {
			t.Apps[i].Rollout = a.Rollout.DeepCopy()
			t.Apps[i].Rollout.Name = a.OtherName()
		}
		taken[t.Apps[i].Rollout.Name] = true
	}
	slices.SortStableFunc(t.Problems, func(a, b Problem) int {
		return cmp.Or(cmp.Compare(b.Level, a.Level), cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line))
	})
}
