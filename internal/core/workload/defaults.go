package workload

import (
	"reflect"
	"slices"
)

// marathonDefaults are the values that Marathon gives a field that was left out, by its path without list indexes.
// Some differ between its releases.
var marathonDefaults = map[string][]any{
	"cpus": {1.0}, "mem": {128.0}, "disk": {0.0}, "gpus": {0.0}, "executor": {""}, "requirePorts": {false},
	"backoffSeconds": {1.0}, "backoffFactor": {1.15}, "maxLaunchDelaySeconds": {3600.0, 300.0},
	"killSelection": {"YOUNGEST_FIRST"},

	"upgradeStrategy.minimumHealthCapacity":    {1.0},
	"upgradeStrategy.maximumOverCapacity":      {1.0},
	"unreachableStrategy.inactiveAfterSeconds": {0.0, 300.0},
	"unreachableStrategy.expungeAfterSeconds":  {0.0, 600.0},

	"residency.relaunchEscalationTimeoutSeconds": {3600.0}, "residency.taskLostBehavior": {"WAIT_FOREVER"},

	"fetch.extract": {true}, "fetch.executable": {false}, "fetch.cache": {false},
	"networks.mode": {"container"}, "portDefinitions.protocol": {"tcp"},

	"container.type":                       {"DOCKER", "MESOS"},
	"container.docker.forcePullImage":      {false},
	"container.docker.privileged":          {false},
	"container.portMappings.protocol":      {"tcp"},
	"container.portMappings.containerPort": {0.0},
	"container.portMappings.hostPort":      {0.0},
	"container.volumes.persistent.type":    {"root"},
	"container.volumes.external.shared":    {false},

	"healthChecks.protocol": {"HTTP"}, "healthChecks.path": {"/"}, "healthChecks.portIndex": {0.0},
	"healthChecks.gracePeriodSeconds": {300.0}, "healthChecks.intervalSeconds": {60.0}, "healthChecks.timeoutSeconds": {20.0},
	"healthChecks.maxConsecutiveFailures": {3.0}, "healthChecks.delaySeconds": {15.0},
	"healthChecks.ignoreHttp1xx": {false}, "healthChecks.ipProtocol": {"IPv4"},

	"readinessChecks.name": {"readinessCheck"}, "readinessChecks.protocol": {"HTTP"}, "readinessChecks.path": {"/"},
	"readinessChecks.portName": {"http-api"}, "readinessChecks.intervalSeconds": {30.0}, "readinessChecks.timeoutSeconds": {10.0},
	"readinessChecks.httpStatusCodesForReady": {[]any{200.0}}, "readinessChecks.preserveLastResponse": {false},
}

// IsDefault reports whether Marathon gives a decoded JSON value to a field that is left out. The path has no list indexes.
func IsDefault(path string, value any) bool {
	return slices.ContainsFunc(marathonDefaults[path], func(usual any) bool { return reflect.DeepEqual(usual, value) })
}
