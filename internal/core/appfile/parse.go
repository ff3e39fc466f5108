package appfile

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/workload"
	"github.com/pacer-lb/pacer/internal/document"
)

// parser reads one file, and holds the result.
type parser struct {
	Options
	name     string
	apps     []App
	problems []Problem

	// used holds the version of each file that the result rests on, with nil for one that was absent.
	used map[string]*version
	// These last only as long as the parsing.
	files  map[string]*version
	opened map[string]*document.Value
}

// paastaFiles are those in a service's folder that other parts of PaaSTA read.
var paastaFiles = regexp.MustCompile(`^(service|smartstack|monitoring|deploy|dependencies|data|lb|` +
	`(adhoc|chronos|tron|kubernetes|eks|flink|cassandracluster|kafkacluster|slo)-.*)\.yaml$`)

func parse(name string, files map[string]*version, options Options) *parser {
	p := &parser{Options: options, name: name, files: files, used: map[string]*version{}, opened: map[string]*document.Value{}}
	defer func() { p.files, p.opened = nil, nil }()
	f := p.use(name)
	base := path.Base(name)
	if base == deploymentsFile || path.Base(path.Dir(name)) == secretsFolder && !document.IsYAML(name) {
		return p // The instances that need them report their faults.
	}
	level := Error
	if paastaFiles.MatchString(base) {
		level = Quiet
	}
	docs, err := f.decode()
	if err != nil {
		if !errors.Is(err, document.ErrEmpty) {
			level = max(level, Warning) // A deploy.yaml or service.yaml may well be meant for pacer.
		}
		p.leaveOut("", level, 0, err)
		return p
	}
	for _, doc := range docs {
		if isInstanceFile(name) {
			p.instances(doc)
		} else {
			p.addDocument(doc, min(level, Warning))
		}
	}
	if f.first && document.IsYAML(name) && !strings.HasSuffix(f.Text, "\n") {
		p.problems = append(p.problems, Problem{File: name, Line: lastLine(f.Text), unknown: name, mayBeCut: true, Message: cutInLine})
	}
	return p
}

func (p *parser) failed() bool {
	return slices.ContainsFunc(p.problems, func(problem Problem) bool { return problem.Level == Error && problem.File == p.name })
}

func (p *parser) use(name string) *version {
	p.used[name] = p.files[name]
	return p.files[name]
}

func (p *parser) current(files map[string]*version) bool {
	for name, f := range p.used {
		if files[name] != f {
			return false
		}
	}
	return true
}

// idField finds app ids in a file that does not parse.
var idField = regexp.MustCompile(`\bid["']?\s*:\s*["']?([a-z0-9/.-]+)`)

// leaveOut records why an app is missing from the tree, or with no id why any of the file's may be.
func (p *parser) leaveOut(id string, level Level, line int, errs ...error) {
	for _, err := range errs {
		problem := Problem{File: p.name, Line: line, Message: err.Error(), Level: level, app: id, LostEnd: p.files[p.name].lostEnd}
		if f, ok := errors.AsType[*document.Fault](err); ok {
			problem.File, problem.Line = cmp.Or(f.File, p.name), f.Line
		}
		if errors.Is(err, errBeingWritten) {
			problem.Level = Quiet
		}
		if id == "" || problem.Level != Warning {
			problem.unknown = p.name
		}
		hidesFile := func(other Problem) bool { return other.app == "" && other.unknown != "" }
		if id == "" && !slices.ContainsFunc(p.problems, hidesFile) {
			for _, match := range idField.FindAllStringSubmatch(p.files[p.name].Text, -1) {
				problem.mentions = append(problem.mentions, string(workload.ParseAppID(match[1])))
			}
		}
		p.problems = append(p.problems, problem)
	}
}

// BeingWritten reports whether the problem will pass by itself in a moment.
func (p Problem) BeingWritten() bool { return p.Message == errBeingWritten.Message }

func (p *parser) warn(line int, format string, args ...any) {
	p.problems = append(p.problems, Problem{File: p.name, Line: line, Message: fmt.Sprintf(format, args...), Level: Warning})
}

// addDocument takes a Marathon app or a manifest. Anything else is a problem of the given level.
func (p *parser) addDocument(doc *document.Value, otherwise Level) {
	kind := doc.Get("kind").Str()
	switch {
	case kind == "List" && doc.Get("items") != nil:
		for _, item := range doc.Get("items").Items {
			p.addDocument(item, otherwise)
		}
	case kind == "Rollout":
		p.manifest(doc)
	case strings.HasPrefix(doc.Get("apiVersion").Str(), v1alpha1.GroupVersion.Group+"/") && !strings.HasPrefix(kind, "LoadBalancer"):
		p.leaveOut("", Error, cmp.Or(doc.Get("kind"), doc).Line, errors.New("kind must be Rollout"))
	case doc.Get("kind") != nil:
		p.leaveOut("", Warning, doc.Line, fmt.Errorf("the kind %.80q is not read from app files", kind))
	case unwrap(doc) != doc && unwrap(doc).Get("id") != nil:
		p.addDocument(unwrap(doc), otherwise)
	case groupField(doc) != nil, doc.Kind == document.List && len(doc.Items) > 0 && doc.Items[0].Get("id") != nil:
		p.leaveOut("", Error, doc.Line, errors.New("this is a group or a list; give each app a file or a YAML document of its own"))
	case doc.Get("id") != nil, otherwise != Quiet && cmp.Or(doc.Get("cmd"), doc.Get("container"), doc.Get("instances")) != nil:
		p.add(&v1alpha1.Rollout{}, doc, nil)
	default:
		p.leaveOut("", otherwise, doc.Line, errors.New("this is neither a Marathon app nor a Rollout, and is skipped"))
		if path.Base(p.name) == "service.yaml" {
			for _, item := range doc.Items {
				if Fields[item.Key] != "" || settings[item.Key] != "" || item.Key == "docker_registry" {
					p.warn(item.Line, "%s is ignored in service.yaml, as instances inherit nothing from it", item.Key)
				}
			}
		}
	}
}
