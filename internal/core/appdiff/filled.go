package appdiff

import (
	"regexp"
	"slices"
	"strings"
)

// marathonDefaults are the values that Marathon gives a field that is left out. Some differ between its releases.
var marathonDefaults = map[string][]string{
	"cpus": {"1"}, "mem": {"128"}, "disk": {"0"}, "gpus": {"0"}, "executor": {`""`}, "requirePorts": {"false"},
	"backoffSeconds": {"1"}, "backoffFactor": {"1.15"}, "maxLaunchDelaySeconds": {"300", "3600"},
	"killSelection": {`"YOUNGEST_FIRST"`},

	"upgradeStrategy.minimumHealthCapacity":    {"1"},
	"upgradeStrategy.maximumOverCapacity":      {"1"},
	"unreachableStrategy.inactiveAfterSeconds": {"0", "300"},
	"unreachableStrategy.expungeAfterSeconds":  {"0", "600"},

	"networks[].mode":                          {`"host"`},
	"portDefinitions[].name":                   {`"default"`},
	"portDefinitions[].protocol":               {`"tcp"`},
	"container.type":                           {`"DOCKER"`},
	"container.docker.forcePullImage":          {"false"},
	"container.docker.privileged":              {"false"},
	"container.portMappings[].protocol":        {`"tcp"`},
	"container.docker.portMappings[].protocol": {`"tcp"`},

	"fetch[].extract": {"true"}, "fetch[].executable": {"false"}, "fetch[].cache": {"false"},

	"healthChecks[].protocol": {`"HTTP"`}, "healthChecks[].portIndex": {"0"}, "healthChecks[].ignoreHttp1xx": {"false"},
	"healthChecks[].gracePeriodSeconds": {"300"}, "healthChecks[].intervalSeconds": {"60"},
	"healthChecks[].timeoutSeconds": {"20"}, "healthChecks[].delaySeconds": {"15"},
	"healthChecks[].maxConsecutiveFailures": {"3"}, "healthChecks[].ipProtocol": {`"IPv4"`},

	"readinessChecks[].name": {`"readinessCheck"`}, "readinessChecks[].protocol": {`"HTTP"`},
	"readinessChecks[].path": {`"/"`}, "readinessChecks[].portName": {`"http-api"`},
	"readinessChecks[].intervalSeconds": {"30"}, "readinessChecks[].timeoutSeconds": {"10"},
	"readinessChecks[].httpStatusCodesForReady": {"[200]"}, "readinessChecks[].preserveLastResponse": {"false"},
}

var (
	index = regexp.MustCompile(`\[\d+]`)
	// assignedPort matches the ports that Marathon chooses when it is given 0. A Rollout keeps those that it chose.
	assignedPort = regexp.MustCompile(`^portDefinitions\[]\.port$|portMappings\[]\.servicePort$`)
	pacersLabel  = regexp.MustCompile(
		`^labels\.(PACER_|HAPROXY_APP_ID$|HAPROXY_DEPLOYMENT_(COLOUR|STARTED_AT|TARGET_INSTANCES|NEW_INSTANCES)$)`)
)

// filledIn reports whether two values differ only by what Marathon or pacer add to a definition.
func filledIn(path, from, to string) bool {
	path = index.ReplaceAllString(path, "[]")
	switch {
	case assignedPort.MatchString(path):
		return to == "" || to == "0"
	case pacersLabel.MatchString(path):
		return to == ""
	case from != "" && to != "":
		return false
	case strings.HasSuffix(path, "portMappings[].hostPort"):
		return from == "0" // Outside a bridge, to add it opens a port on the host.
	}
	return slices.Contains(marathonDefaults[path], from+to)
}
