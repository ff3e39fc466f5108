package marathonsim

import (
	"io"
	"regexp"
	"strings"
	"testing"
	"time"
)

func TestStreamFraming(t *testing.T) {
	s := start(t, Options{Heartbeat: 5 * time.Millisecond})
	s.call(405, "GET", "/v2/events", "", "Accept", eventStream+", */*")
	r := s.subscribe("")
	equal(t, "unchunked and closing", r.resp.Close && r.resp.TransferEncoding == nil && r.resp.ContentLength == -1, true)
	var got string
	for range 5 {
		line, err := r.ReadString('\n')
		must(t, err)
		got += line
	}
	want := regexp.MustCompile(`^event: event_stream_attached\r\ndata: \{.*"timestamp":"[-\d]{10}T[:\d]{8}\.\d{3}Z"\}\r\n\r\n\r\n\r\n$`)
	equal(t, got, want.MatchString(got), true)

	must(t, s.subscribe("").resp.Body.Close())
	r.next("event_stream_detached").has("remoteAddress", "127.0.0.1")
	equal(t, "streams", s.Streams(), 1)
}

func TestFilterAndPlans(t *testing.T) {
	const only = "?event_type=deployment_success&event_type=a,b"
	for _, tc := range []struct{ version, query, first, target string }{
		{"1.3.6", only, "event_stream_attached", "2"},
		{"1.4", only + "&plan-format=light", "deployment_success", "2"},
		{"1.5.8", only + "&plan-format=light", "deployment_success", "2"},
		{"1.5", only + "&plan-format=light", "deployment_success", absent},
		{"1.6", only, "deployment_success", "2"},
		{"1.7", only, "deployment_success", absent},
		{"1.11", only + "&plan-format=heavy", "deployment_success", absent},
	} {
		s := start(t, Options{Version: tc.version, NoTraffic: true}, App{ID: "other"})
		r := s.subscribe(tc.query)
		must(t, s.Deploy(web(1)))
		event := r.next("").has("eventType", tc.first)
		if tc.first != "deployment_success" {
			event = r.next("deployment_success")
		}
		event.has("plan.target.apps.#", tc.target, "plan.steps.0.actions.0.app", "/shop/web")
	}
}

func TestHealthEvents(t *testing.T) {
	for version, keys := range map[string][2]string{"1.3": {"taskId", "taskId"}, "1.4": {"instanceId", "instanceId"}, "1.11": {"taskId", "instanceId"}} {
		s := start(t, Options{Version: version, NoTraffic: true}, web(1))
		r, task := s.subscribe(""), s.Tasks("/shop/web")[0]
		subject := task.InstanceID
		if version == "1.3" {
			subject = task.ID
		}
		must(t, s.SetHealth(task.ID, Unhealthy))
		r.next("failed_health_check_event").has(keys[0], subject, "healthCheck.path", "/health")
		r.next("health_status_changed_event").has(keys[1], subject, "alive", "false")
	}
}

func TestHealthQuirks(t *testing.T) {
	s := start(t, Options{NoTraffic: true, Quirks: Quirks{NullHealthResults: true, MesosHealthLag: time.Hour}},
		web(1), App{ID: "mesos", Instances: 1, HealthPath: "/", HealthProtocol: "MESOS_HTTP"})
	equal(t, "instance_health_changed_event", s.published("instance_health_changed_event"), 1)
	s.get("/v2/apps/mesos").has("app.tasks.0.healthCheckResults", "[null]")
	s.Hold("/", Hold{Unchecked: true})
	successor, err := s.ReplaceTask(s.Tasks("/shop/web")[0].ID)
	must(t, err)
	equal(t, "inherited health", successor.Health, Healthy)
}

func TestLateAndLostEvents(t *testing.T) {
	s := start(t, Options{NoTraffic: true})
	r := s.subscribe("?event_type=api_post_event")
	s.PauseEvents()
	must(t, s.Deploy(App{ID: "dropped"}))
	s.DropEvents()
	must(t, s.Silently(func() error { return s.Deploy(App{ID: "silent"}) }))
	s.PauseEvents()
	must(t, s.Deploy(App{ID: "late"}))
	s.ReleaseEvents()
	r.next("").has("appDefinition.id", "/late", "appDefinition.container.portMappings.0.servicePort", "0")
}

func TestStalledReader(t *testing.T) {
	for _, version := range []string{"1.4", "1.11"} {
		s := start(t, Options{Version: version, NoTraffic: true})
		r := s.subscribe("?event_type=api_post_event")
		var only *stream
		s.do(func() {
			for only = range s.hub.streams {
				s.publish(Event{Type: "api_post_event"}, object{"pad": strings.Repeat("x", 16<<20)})
			}
		})
		eventually(t, "the write blocks", func() bool {
			only.mu.Lock()
			defer only.mu.Unlock()
			return !only.writingSince.IsZero() && time.Since(only.writingSince) > blockedAfter
		})
		// Its task events fill the buffer although they are filtered out.
		must(t, s.Deploy(App{ID: "filler", Instances: 500}, App{ID: "dropped"}))
		if version == "1.11" {
			eventually(t, "the stream is closed", func() bool { return s.Streams() == 0 })
			continue
		}
		_, err := io.CopyN(io.Discard, r, 16<<20)
		must(t, err)
		r.next("").has("appDefinition.id", "/filler")
		must(t, s.Deploy(App{ID: "later"}))
		r.next("").has("appDefinition.id", "/later")
	}
}
