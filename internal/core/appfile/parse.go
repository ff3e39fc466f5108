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
	"github.com/pacer-lb/pacer/internal/document/appdoc"
)

// parser reads one file, and holds the result.
type parser struct {
	Options
	name     string
	apps     []App
	problems []Problem

	// used holds the version of each file that the result rests on, with nil for one that was absent.
	used map[string]*file
	// These last only as long as the parsing.
	files  map[string]*file
	opened map[string]*appdoc.Value
	warned map[string]bool
}

// paastaFiles are those in a service's folder that other parts of PaaSTA read.
var paastaFiles = regexp.MustCompile(`^(service|smartstack|monitoring|deploy|dependencies|data|lb|(adhoc|chronos|tron|kubernetes|eks|flink|cassandracluster|kafkacluster|slo)-.*)\.yaml$`)

func parse(name string, files map[string]*file, options Options) *parser {
	p := &parser{Options: options, name: name, files: files, used: map[string]*file{}, opened: map[string]*appdoc.Value{}, warned: map[string]bool{}}
	defer func() { p.files, p.opened, p.warned = nil, nil, nil }()
	f, base := p.use(name), path.Base(name)
	if base == deploymentsFile || path.Base(path.Dir(name)) == secretsFolder && !isYAML(name) {
		return p // The instances that need them report their faults.
	}
	level := Error
	if paastaFiles.MatchString(base) {
		level = Quiet
	}
	var docs []*appdoc.Value
	err := f.err
	if err == nil {
		docs, err = rules.Decode(name, []byte(f.text))
	}
	if err != nil {
		if !errors.Is(err, appdoc.ErrEmpty) {
			level = max(level, Warning) // A deploy.yaml or service.yaml may well be meant for pacer.
		}
		p.leaveOut("", level, 0, err)
		return p
	}
	for _, doc := range docs {
		if isInstanceFile(name) {
			p.instances(doc)
		} else {
			p.document(doc, min(level, Warning))
		}
	}
	if f.unproven && isYAML(name) && !strings.HasSuffix(f.text, "\n") {
		p.problems = append(p.problems, Problem{File: name, Line: lastLine(f.text), unknown: name, doubt: true, Message: cutInLine})
	}
	return p
}

func (p *parser) failed() bool {
	return slices.ContainsFunc(p.problems, func(problem Problem) bool { return problem.Level == Error && problem.File == p.name })
}

func (p *parser) use(name string) *file {
	p.used[name] = p.files[name]
	return p.files[name]
}

func (p *parser) current(files map[string]*file) bool {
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
		problem := Problem{File: p.name, Line: line, Message: err.Error(), Level: level, app: id}
		if f, ok := errors.AsType[*appdoc.Fault](err); ok {
			problem.File, problem.Line = cmp.Or(f.File, p.name), f.Line
		}
		if errors.Is(err, errSettling) {
			problem.Level = Quiet
		}
		if id == "" || problem.Level != Warning {
			problem.unknown = p.name
		}
		if id == "" && !slices.ContainsFunc(p.problems, func(other Problem) bool { return other.app == "" && other.unknown != "" }) {
			for _, match := range idField.FindAllStringSubmatch(p.files[p.name].text, -1) {
				problem.mentions = append(problem.mentions, string(workload.ParseAppID(match[1])))
			}
		}
		p.problems = append(p.problems, problem)
	}
}

// Settling reports whether the problem will pass by itself in a moment.
func (p Problem) Settling() bool { return p.Message == errSettling.Message }

func (p *parser) warn(line int, format string, args ...any) {
	warning := Problem{File: p.name, Line: line, Message: fmt.Sprintf(format, args...), Level: Warning}
	if !p.warned[warning.String()] { // A template's key comes up once for each instance.
		p.warned[warning.String()], p.problems = true, append(p.problems, warning)
	}
}

// document takes a Marathon app or a manifest. Anything else is a problem of the given level.
func (p *parser) document(doc *appdoc.Value, stranger Level) {
	switch {
	case doc.Get("kind").Str() == "List" && doc.Get("items") != nil:
		for _, item := range doc.Get("items").Items {
			p.document(item, stranger)
		}
	case doc.Get("kind").Str() == "Rollout":
		p.manifest(doc)
	case strings.HasPrefix(doc.Get("apiVersion").Str(), v1alpha1.GroupVersion.Group+"/") && !strings.HasPrefix(doc.Get("kind").Str(), "LoadBalancer"):
		p.leaveOut("", Error, cmp.Or(doc.Get("kind"), doc).Line, errors.New("kind must be Rollout"))
	case doc.Get("kind") != nil:
		p.leaveOut("", Warning, doc.Line, fmt.Errorf("the kind %.80q is not read from app files", doc.Get("kind").Str()))
	case doc.Get("app", "id") != nil && len(doc.Items) == 1: // As Marathon answers GET /v2/apps/ID.
		p.document(doc.Get("app"), stranger)
	case doc.Get("apps") != nil || doc.Get("groups") != nil || doc.Kind == appdoc.List && len(doc.Items) > 0 && doc.Items[0].Get("id") != nil:
		p.leaveOut("", Error, doc.Line, errors.New("this is a group or a list; give each app a file or a YAML document of its own"))
	case doc.Get("id") != nil, stranger != Quiet && cmp.Or(doc.Get("cmd"), doc.Get("container"), doc.Get("instances")) != nil:
		p.add(&v1alpha1.Rollout{}, doc, nil)
	default:
		p.leaveOut("", stranger, doc.Line, errors.New("this is neither a Marathon app nor a Rollout, and is skipped"))
		if path.Base(p.name) == "service.yaml" {
			for _, item := range doc.Items {
				if appdoc.Fields[item.Key] != "" || settings[item.Key] != "" || item.Key == "docker_registry" {
					p.warn(item.Line, "%s is ignored in service.yaml, as instances inherit nothing from it", item.Key)
				}
			}
		}
	}
}
