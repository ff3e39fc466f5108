package manifests

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestTranslate(t *testing.T) {
	for name, c := range map[string]struct {
		app         string
		has, lacks  []string
		notesBegins []string
	}{
		"a bridged app": {
			app: `{"id":"/shop/web","instances":3,"cpus":0.25,"mem":256,"cmd":"serve $(date) $$ $MESOS_TASK_ID","backoffFactor":1.15,"fetch":[],
				"env":{"MODE":"live","DB_PASSWORD":"hunter2","DB":"pg://u:hunter2@db/x","S":{"secret":"s"}},"secrets":{"s":{"source":"a"}},
				"container":{"docker":{"image":"shop/web:1","portMappings":[{"containerPort":80,"name":"http"}],"network":"BRIDGE"},
					"volumes":[{"containerPath":"/a","hostPath":"/b"}]},
				"constraints":[["hostname","UNIQUE"],["rack","GROUP_BY"]],"upgradeStrategy":{"minimumHealthCapacity":0.7,"maximumOverCapacity":0},
				"healthChecks":[{"protocol":"MESOS_HTTP","path":"/up","gracePeriodSeconds":30}],"labels":{"F5_PARTITION":"mesos","team":"a"},"novel":1}`,
			has: []string{
				`"name":"shop-web"`, `"replicas":3`, `"cpu":"250m"`, `"limits":{"memory":"256Mi"}`, `"serve $$(date) $$$$ $MESOS_TASK_ID"`,
				`{"name":"MODE","value":"live"}`, `{"name":"shop-web","key":"DB"}`, `"maxUnavailable":"30%","maxSurge":1`, `"podAntiAffinity"`,
				`"startupProbe":{"httpGet":{"path":"/up","port":"http"},"timeoutSeconds":20,"periodSeconds":5,"failureThreshold":9}`,
				`{"name":"http","protocol":"TCP","port":80,"targetPort":"http"}`,
			},
			lacks: []string{"hunter2"},
			notesBegins: []string{
				"these variables may be secret, so make the Secret shop-web with them: DB, DB_PASSWORD, S", "cmd reads $MESOS_TASK_ID",
				`the constraint ["rack","GROUP_BY"]`, "container.volumes is not", "labels.team is not", "novel is not", "secrets is not",
			},
		},
		"an app on the host's network, which Marathon never kills": {
			app: `{"id":"3d","portDefinitions":[{"port":0,"name":"a-name-that-is-too-long"},{"port":0,"protocol":"udp"}],
				"healthChecks":[{"protocol":"TCP","maxConsecutiveFailures":0}],"upgradeStrategy":{"maximumOverCapacity":0}}`,
			has: []string{
				`"name":"app-3d"`, `{"name":"PORT1","value":"8081"}`, `"protocol":"UDP"`, `"tcpSocket":{"port":"port0"}`, `"maxSurge":1`,
			},
			lacks:       []string{"livenessProbe"},
			notesBegins: []string{"port 0: Mesos chose", "port 1: Mesos chose", "the app has no Docker image"},
		},
		"commands that read Marathon's variables, and secrets under plain names": {
			app: `{"id":"/a","cmd":"run $PORT_80 $PORT7 --password=x","networks":[{"mode":"container/bridge"}],"instances":4,
				"env":{"REPORT_TO":"https://hunter2@example.com/1","JAVA_OPTS":"-Ddb.pass=hunter2","HEAP":"-Xmx1g"},
				"container":{"docker":{"image":"a"},"portMappings":[{"containerPort":80,"name":"web"},{"containerPort":80,"name":"admin"}]},
				"upgradeStrategy":{"minimumHealthCapacity":0.5,"maximumOverCapacity":0},"readinessChecks":[{"portName":"admin"}],
				"healthChecks":[{"protocol":"COMMAND","command":{"value":"curl $HOST:$PORT0/$MESOS_TASK_ID"}}]}`,
			has: []string{
				`{"name":"HOST","valueFrom":{"fieldRef":{"fieldPath":"status.podIP"}}}`, `{"name":"PORT_80","value":"80"}`, `"-Xmx1g"`,
				`"ports":[{"name":"web","containerPort":80,"protocol":"TCP"}]`, `"maxUnavailable":"50%","maxSurge":"0%"`,
			},
			lacks: []string{"hunter2", `"admin"`},
			notesBegins: []string{
				"port 1 is the same as port 0", "these variables may be secret", "cmd reads $PORT7", "cmd may hold a secret",
				"the health check reads $HOST", "the health check reads $MESOS_TASK_ID", "the readiness check now decides",
			},
		},
		"an app that listens on the port it names": {
			app: `{"id":"/db","container":{"docker":{"image":"db"}},"portDefinitions":[{"port":9200}],"requirePorts":true}`,
			has: []string{`"containerPort":9200`, `{"name":"PORT0","value":"9200"}`}, lacks: []string{"8080"},
		},
		"a single worker": {
			app: `{"id":"/job","portDefinitions":[],"container":{"docker":{"image":"job"}},"labels":{"MARATHON_SINGLE_INSTANCE_APP":"true"}}`,
			has: []string{`"type":"Recreate"`, `"Service":null`}, notesBegins: []string{"the app has no port"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			result, err := Translate([]byte(c.app), Options{})
			if err != nil {
				t.Fatal(err)
			}
			text, _ := json.Marshal(result)
			for _, want := range c.has {
				if !strings.Contains(string(text), want) {
					t.Errorf("no %s in %s", want, text)
				}
			}
			for _, unwanted := range c.lacks {
				if strings.Contains(string(text), unwanted) {
					t.Errorf("%s is in %s", unwanted, text)
				}
			}
			begins := cmp.Comparer(func(a, b string) bool { return strings.HasPrefix(a, b) || strings.HasPrefix(b, a) })
			if diff := cmp.Diff(c.notesBegins, result.Notes, begins); diff != "" {
				t.Errorf("the notes (-want +got):\n%s", diff)
			}
		})
	}
}
