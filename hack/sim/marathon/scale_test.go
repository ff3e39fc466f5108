package marathonsim

import (
	"fmt"
	"io"
	"sync"
	"testing"
)

func typical(i, instances int) App {
	return App{ID: fmt.Sprintf("/team/app-%d", i), Instances: instances, HealthPath: "/health", Labels: map[string]string{
		"F5_PARTITION": "mesos", "F5_0_BIND_ADDR": "127.200.0.1", "F5_0_PORT": "8080", "F5_0_MODE": "http", "F5_0_BALANCE": "round-robin",
	}}
}

func TestTypicalAppSize(t *testing.T) {
	s := start(t, Options{NoTraffic: true}, typical(0, 5))
	if size := len(s.get("/v2/apps?embed=apps.tasks").body); size < 4300 || size > 4700 {
		t.Errorf("a typical app is %d bytes, want 4300 or a little more", size)
	}
}

func TestConcurrentUse(t *testing.T) {
	s := start(t, Options{Endpoints: 2})
	r := s.subscribe("")
	go func() { _, _ = io.Copy(io.Discard, r) }()
	var wg sync.WaitGroup
	for i := range 4 {
		wg.Go(func() {
			app := typical(i, 2)
			for n := range 5 {
				err := s.Deploy(app)
				if err == nil {
					_, err = s.try("PUT", "/v2/apps"+app.ID+"?force=true", fmt.Sprintf(`{"instances":%d}`, n))
				}
				if err == nil {
					_, err = s.try("GET", "/v2/apps?embed=apps.tasks", "")
				}
				equal(t, "error", err, nil)
				s.Failover()
				s.RestoreHealth()
			}
		})
	}
	wg.Wait()
	s.settle()
	s.get("/v2/tasks?status=running").has("tasks.#", "16")
}

func BenchmarkEstate(b *testing.B) {
	for _, size := range []struct{ apps, tasks int }{{100, 5}, {10000, 5}, {1, 5000}} {
		b.Run(fmt.Sprintf("%dx%d", size.apps, size.tasks), func(b *testing.B) {
			s := start(b, Options{NoTraffic: true, Agents: 200})
			for i := range size.apps {
				must(b, s.Deploy(typical(i, size.tasks)))
			}
			fetch := func(b *testing.B, url string) {
				resp, err := s.open("GET", url, "")
				must(b, err)
				n, err := io.Copy(io.Discard, resp.Body)
				must(b, err)
				must(b, resp.Body.Close())
				b.SetBytes(n)
			}
			fetch(b, "/v2/apps?embed=apps.tasks")
			b.Run("list", func(b *testing.B) {
				for b.Loop() {
					fetch(b, "/v2/apps?embed=apps.tasks")
				}
			})
			b.Run("replace and read", func(b *testing.B) {
				task := s.Tasks("/team/app-0")[0]
				for b.Loop() {
					var err error
					task, err = s.ReplaceTask(task.ID)
					must(b, err)
					fetch(b, "/v2/apps/team/app-0")
				}
			})
		})
	}
}
