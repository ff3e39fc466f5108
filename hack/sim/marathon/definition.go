package marathonsim

import (
	"encoding/json"
	"errors"
	"net/http"
	"path"
	"strings"
)

const (
	modeHost      = "host"
	modeBridge    = "container/bridge"
	modeContainer = "container"
)

// definition is one version of an app. It never changes once committed.
type definition struct {
	*config
	id        string
	instances int
	version   string
	scaledAt  string
	configAt  string
	trimmed   bool // its versions are written without trailing zeros
}

// config is the part of a definition whose change restarts every task.
type config struct {
	json []byte
	spec
}

// spec is the fields of an app that the simulator acts on, in either layout.
type spec struct {
	ID              string
	Cmd             string
	Args            []string
	Instances       *int
	CPUs, Mem, Disk float64
	Labels          map[string]string
	Env             map[string]any
	URIs            []string
	Fetch           []struct{ URI string }
	Ports           []int
	PortDefinitions []portSpec
	RequirePorts    bool
	Networks        []struct{ Mode, Name string }
	IPAddress       *struct {
		Discovery struct{ Ports []portSpec }
	}
	Container struct {
		Type         string
		PortMappings []portSpec
		Volumes      []volumeSpec
		Docker       struct {
			Image, Network string
			PortMappings   []portSpec
		}
	}
	HealthChecks        []checkSpec
	ReadinessChecks     []checkSpec
	Constraints         [][]any
	Dependencies        []string
	Residency           *struct{}
	Secrets             map[string]struct{ Source string }
	KillSelection       string
	UnreachableStrategy json.RawMessage
	UpgradeStrategy     struct{ MinimumHealthCapacity, MaximumOverCapacity float64 }
}

// portSpec is a port definition, a port mapping or a discovery port.
type portSpec struct {
	Name, Protocol                           string
	Port, ServicePort, ContainerPort, Number int
	HostPort                                 *int
}

type checkSpec struct {
	Name, Protocol, PortName, Path  string
	Port, PortIndex                 *int
	IntervalSeconds, TimeoutSeconds int
	PreserveLastResponse            bool
}

func (h checkSpec) onAgent() bool {
	return h.Protocol == "COMMAND" || strings.HasPrefix(h.Protocol, "MESOS_")
}

// readOnlyFields are in replies and ignored in requests.
var readOnlyFields = []string{
	"versionInfo", "tasks", "tasksStaged", "tasksRunning", "tasksHealthy", "tasksUnhealthy",
	"deployments", "lastTaskFailure", "readinessCheckResults", "taskStats", "tasksStats",
}

// decodeBody tells what is not JSON (400) from JSON of the wrong shape (422).
func decodeBody(data []byte, into any) *refusal {
	err := json.Unmarshal(data, into)
	if shape, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return unprocessable("Invalid JSON", "/"+strings.ReplaceAll(shape.Field, ".", "/"), "error.expected."+shape.Type.Kind().String())
	}
	if err != nil {
		return &refusal{http.StatusBadRequest, object{"message": "Invalid JSON", "details": err.Error()}}
	}
	return nil
}

func decodeApp(data []byte) (object, *refusal) {
	if r := decodeBody(data, new(spec)); r != nil {
		return nil, r
	}
	doc, err := decodeObject(data)
	if err != nil {
		return nil, unprocessable("Invalid JSON", "/", err.Error())
	}
	drop(doc, readOnlyFields...)
	return doc, nil
}

// newConfig keeps what it can of a malformed app, as only Load lets one in.
func newConfig(encoded []byte) *config {
	cfg := &config{json: encoded}
	_ = json.Unmarshal(encoded, &cfg.spec)
	return cfg
}

func specOf(doc object) *spec { return &newConfig(encode(doc)).spec }

func canonicalID(id string) string { return path.Clean("/" + id) }

func (d *definition) encode() []byte {
	return extend(d.json, object{
		"instances":   d.instances,
		"version":     d.written(d.version),
		"versionInfo": object{"lastScalingAt": d.written(d.scaledAt), "lastConfigChangeAt": d.written(d.configAt)},
	})
}

func (d *definition) written(version string) string {
	if !d.trimmed {
		return version
	}
	return strings.TrimSuffix(strings.TrimRight(strings.TrimSuffix(version, "Z"), "0"), ".") + "Z"
}

// editable returns the definition as a request would give it, without the
// fields that old versions mirror.
func (d *definition) editable() object {
	doc, _ := decodeObject(d.json) // encoded here from an object
	doc["instances"] = d.instances
	if d.PortDefinitions != nil {
		delete(doc, "ports")
	}
	if len(d.Fetch) > 0 {
		delete(doc, "uris")
	}
	return doc
}

func (s *spec) mode() string {
	switch network := s.Container.Docker.Network; {
	case len(s.Networks) > 0 && s.Networks[0].Mode != "":
		return s.Networks[0].Mode
	case network == "BRIDGE":
		return modeBridge
	case network == "USER" || s.IPAddress != nil || len(s.Networks) > 0:
		return modeContainer
	}
	return modeHost
}

func (s *spec) mappings() []portSpec {
	if s.Container.PortMappings != nil {
		return s.Container.PortMappings
	}
	return s.Container.Docker.PortMappings
}

// ports is the ordered port list, with every layout written as mappings.
func (s *spec) ports() []portSpec {
	var out []portSpec
	switch {
	case s.mode() != modeHost && s.mappings() != nil:
		return s.mappings()
	case s.IPAddress != nil:
		for _, p := range s.IPAddress.Discovery.Ports {
			out = append(out, portSpec{Name: p.Name, Protocol: p.Protocol, ContainerPort: p.Number})
		}
	case s.PortDefinitions != nil:
		for _, p := range s.PortDefinitions {
			out = append(out, s.hostModePort(p))
		}
	default:
		for _, number := range s.Ports {
			out = append(out, s.hostModePort(portSpec{Port: number}))
		}
	}
	return out
}

func (s *spec) hostModePort(p portSpec) portSpec {
	p.ServicePort, p.HostPort = p.Port, new(0)
	if s.RequirePorts {
		*p.HostPort = p.Port
	}
	return p
}

func (s *spec) servicePorts() []int {
	out := []int{}
	if s.IPAddress != nil && s.mappings() == nil {
		return out
	}
	for _, p := range s.ports() {
		out = append(out, p.ServicePort)
	}
	return out
}
