package appdiff

import (
	"encoding/json"
	"regexp"
	"strings"

	"github.com/pacer-lb/pacer/internal/core/workload"
)

var (
	index = regexp.MustCompile(`\[\d+]`)
	// assignedPort matches the ports that Marathon chooses when it is given 0. A Rollout keeps those that it chose.
	assignedPort = regexp.MustCompile(`^portDefinitions\[\d+]\.port$|portMappings\[\d+]\.servicePort$`)
	pacersLabel  = regexp.MustCompile(
		`^labels\.(PACER_|HAPROXY_APP_ID$|HAPROXY_DEPLOYMENT_(COLOUR|STARTED_AT|TARGET_INSTANCES|NEW_INSTANCES)$)`)

	// wholeItems are the values in the list item that Marathon adds when a definition leaves the list out.
	wholeItems = map[string]string{"networks.mode": `"host"`, "portDefinitions.name": `"default"`}
)

// NamesPort reports whether the change names a service port that was left to Marathon before.
func (c Change) NamesPort() bool {
	return assignedPort.MatchString(c.Path) && (c.From == "" || c.From == "0")
}

// filledIn reports whether two values differ only by what Marathon or pacer add to a definition.
func filledIn(path, from, to string) bool {
	switch {
	case assignedPort.MatchString(path):
		return to == "" || to == "0"
	case pacersLabel.MatchString(path), path == "role":
		return to == ""
	case from != "" && to != "":
		return false
	case strings.HasSuffix(path, "].hostPort"):
		return from == "0" // Outside a bridge, to add it opens a port on the host.
	}
	path = strings.Replace(index.ReplaceAllString(path, ""), "docker.portMappings", "portMappings", 1)
	var value any
	_ = json.Unmarshal([]byte(from+to), &value) // encode wrote it.
	return wholeItems[path] == from+to || workload.IsDefault(path, value)
}
