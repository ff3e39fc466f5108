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
				`{"name":"MODE","value":"live"}`, `{"name":"shop-web","key":"DB"}`, `"maxUnavailable":"30%","maxSurge":"0%"`, `"podAntiAffinity"`,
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
