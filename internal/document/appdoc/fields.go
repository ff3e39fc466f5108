package appdoc

import "fmt"

// Fields are the fields of a Marathon app. One that takes several kinds of value has Null.
var Fields = map[string]Kind{
	"id": Text, "cmd": Text, "args": List, "user": Text, "env": Mapping, "labels": Mapping, "secrets": Mapping, "role": Text,
	"instances": Number, "cpus": Number, "mem": Number, "disk": Number, "gpus": Number, "resourceLimits": Mapping,
	"executor": Text, "executorResources": Mapping, "container": Mapping, "tty": Boolean,
	"constraints": List, "acceptedResourceRoles": List, "dependencies": List, "uris": List, "fetch": List, "storeUrls": List,
	"ports": List, "portDefinitions": List, "requirePorts": Boolean, "networks": List, "ipAddress": Mapping,
	"healthChecks": List, "readinessChecks": List, "check": Mapping,
	"backoffSeconds": Number, "backoffFactor": Number, "maxLaunchDelaySeconds": Number, "taskKillGracePeriodSeconds": Number,
	"upgradeStrategy": Mapping, "unreachableStrategy": Null, "killSelection": Text, "residency": Mapping,
}

// CheckKnown objects to a key that is not among Fields, which Marathon would drop without a word.
func CheckKnown(key string) error {
	if Fields[key] == "" {
		return fmt.Errorf("%.80q is not a known field of a Marathon app, and may have no effect", key)
	}
	return nil
}
