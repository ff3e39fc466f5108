package haproxy_test

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/hack/harness"
	"github.com/pacer-lb/pacer/haproxy"
	"github.com/pacer-lb/pacer/haproxy/conf"
	"github.com/pacer-lb/pacer/haproxy/socket"
	"github.com/pacer-lb/pacer/internal/balancer"
)

func (r *rig) expectInFile(task *task) {
	r.t.Helper()
	harness.Eventually(r.t, "the file to catch up", func() error {
		return same(strings.Contains(readText(r.t, r.path), "server "+conf.ServerName(task.at)), true)
	})
}

func TestADryRunStartsAndWritesNothing(t *testing.T) {
	r := newRig(t, func(c *haproxy.Config) { c.StopOnExit = true })
	a := newTask(t, "a")
	r.want(web(t, "shop", a))
	expect(t, "pending", fmt.Sprint(r.Check("shop").Pending), "[create backend shop create server shop/"+conf.ServerName(a.at)+"]")
	harness.Must(t, r.Close(t.Context(), false))
	if _, err := os.Stat(r.settings.Dir); !errors.Is(err, os.ErrNotExist) {
		t.Fatalf("the directory: %v", err)
	}
}

func TestARestartOnAnEmptyStoreChangesNothing(t *testing.T) {
	r := newRig(t)
	a, b := newTask(t, "a"), newTask(t, "b")
	svc := checked(web(t, "shop", a))
	r.apply(svc)
	svc.Members = members(b)
	r.apply(svc)
	r.cleanUpUntil("the old member to go", func() error { return same(len(r.servers()), 1) })
	for _, want := range []string{`"service":"shop","action":"create","kind":"backend"`, `"action":"delete","kind":"server"`, `"kind":"config"`} {
		expect(t, "audited "+want, strings.Contains(r.log.String(), want), true)
	}
	before, audited := r.procs(), r.log.String()

	r.restart()
	harness.Must(t, r.CleanUp(t.Context()))
	expect(t, "orphans", r.Survey().Orphans, []v1alpha1.Orphan{{Service: "shop", Origin: "marathon-1", Group: "/shop", Object: "backend shop", Up: true}})
	r.apply(&balancer.Service{Name: "shop", Origin: v1alpha1.OriginDeclared, Absent: true, Deleted: true})
	expect(t, "changes", r.apply(svc).Made, nil)
	harness.Must(t, errors.Join(r.Verify(t.Context()), r.CleanUp(t.Context())))
	expect(t, "the worker", r.procs().Worker, before.Worker)
	expect(t, "the audit log", r.log.String(), audited)

	r.restart()
	r.apply(web(t, "other"))
	expect(t, "the orphan after a reload", get(t, urlOf(svc)), "b")

	r.settings.StopOnExit = true
	r.restart()
	harness.Must(t, errors.Join(r.CleanUp(t.Context()), r.Close(t.Context(), true)))
	expect(t, "after --haproxy-stop-on-exit", get(t, urlOf(svc)), "no answer")
}

func TestAKilledHAProxyComesBackAsItWas(t *testing.T) {
	r := newRig(t)
	a, b, c, d := newTask(t, "a"), newTask(t, "b"), newTask(t, "c"), newTask(t, "d")
	svc := checked(web(t, "shop", a, b, c))
	r.apply(svc)
	svc.Members = members(a, b, c, d)
	member(svc, a).Drain, member(svc, b).Drain = v1alpha1.DrainDisable, v1alpha1.DrainOffline
	r.apply(svc)
	r.Forget("shop")

	// No method is called meanwhile, as in a pause.
	for _, victim := range []func(socket.Processes) int{func(p socket.Processes) int { return p.Master }, func(p socket.Processes) int { return p.Worker }} {
		before := r.procs()
		harness.Must(t, syscall.Kill(victim(before), syscall.SIGKILL))
		harness.Eventually(t, "a new HAProxy with the drain", func() error {
			procs, _ := r.client.Processes(t.Context())
			backends, err := r.client.Servers(t.Context(), "shop")
			return errors.Join(err, same(procs.Master != 0 && procs.Master != before.Master && backends["shop"][conf.ServerName(a.at)].Drain, true))
		})
		expect(t, "answers", spread(t, 6, urlOf(svc)), map[string]int{"c": 3, "d": 3})
	}
	expect(t, "changes", r.apply(svc).Made, nil)
}

func TestAPortTakenWhileDownCostsOneService(t *testing.T) {
	r := newRig(t)
	a := newTask(t, "a")
	unlucky, other := web(t, "unlucky", a), web(t, "other", a)
	r.apply(unlucky, other)
	r.restart()
	r.stopHAProxy()
	squatter, err := net.Listen("tcp", addressOf(unlucky).String())
	harness.Must(t, err)

	r.restart()
	r.apply(other)
	expect(t, "the other service", get(t, urlOf(other)), "a")
	r.want(unlucky)
	r.expectRefusal("unlucky", v1alpha1.ReasonConflict, "address already in use")
	harness.Must(t, squatter.Close())
	r.cleanUpUntil("the port to be opened", func() error { return r.Check("unlucky").Err })
	expect(t, "the answer", get(t, urlOf(unlucky)), "a")
}

func TestNewSettingsAndEditsOfTheFileAreLoaded(t *testing.T) {
	r := newRig(t)
	svc := web(t, "shop", newTask(t, "a"))
	r.apply(svc)
	// As an editor on Windows saves it, and with no line end.
	r.settings.Template = writeFile(t, filepath.Join(t.TempDir(), "template"),
		"\ufeff"+strings.ReplaceAll(conf.DefaultTemplate, "\n", "\r\n")+"  timeout queue 7s")
	before := r.procs().Worker
	r.restart()
	harness.Must(t, r.CleanUp(t.Context()))
	good := readText(t, r.path)
	expect(t, "loaded the template", strings.Contains(good, "\n  timeout queue 7s\n") && r.procs().Worker != before, true)

	edit := strings.Replace(good, "  option forwardfor", "  http-request deny", 1)
	writeFile(t, r.path, edit)
	harness.Must(t, r.client.Reload(t.Context()))
	expect(t, "the answer after the edit", get(t, urlOf(svc)), "403")
	harness.Must(t, errors.Join(r.Verify(t.Context()), r.CleanUp(t.Context())))
	expect(t, "the answer", get(t, urlOf(svc)), "a")
	expect(t, "the file and the copy", []string{readText(t, r.path), readText(t, r.path+".edited")}, []string{good, edit})
}

func TestALostFileIsWrittenAnew(t *testing.T) {
	r := newRig(t)
	svc := web(t, "shop", newTask(t, "a"))
	r.apply(svc)
	r.restart()
	harness.Must(t, os.Remove(r.path))
	r.restart()
	harness.Must(t, r.CleanUp(t.Context()))
	expect(t, "the answer with no service yet", get(t, urlOf(svc)), "a")
	svc.Members = members(newTask(t, "b"))
	r.apply(svc)
	expect(t, "the answer", get(t, urlOf(svc)), "b")
}

func TestADamagedOrNewerRecordStopsEverything(t *testing.T) {
	r := newRig(t)
	r.apply(web(t, "shop"))
	r.restart()
	good := readText(t, r.path)
	for want, text := range map[string]string{
		"is damaged":          strings.Replace(good, `"proxy":{`, `"proxy":`, 1),
		"run the newer pacer": strings.Replace(good, `"version":1`, `"version":3`, 1),
	} {
		writeFile(t, r.path, text)
		config := r.settings
		config.Adopt = true
		d, err := haproxy.New(config)
		harness.Must(t, err)
		if err := d.Verify(t.Context()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
		harness.Must(t, errors.Join(d.CleanUp(t.Context()), d.Close(t.Context(), true)))
		expect(t, "the file", readText(t, r.path), text)
	}
}

// external describes an HAProxy that the test runs, as systemd would.
func external(t *testing.T) (config haproxy.Config, start func() *harness.Child) {
	dir := t.TempDir()
	config = baseConfig(t)
	config.ConfigFile, config.MasterSocket = filepath.Join(dir, "haproxy.cfg"), filepath.Join(dir, "m.sock")
	return config, func() *harness.Child {
		cmd := exec.Command(config.Binary, "-W", "-db", "-S", "unix@m.sock", "-f", config.ConfigFile)
		cmd.Dir = dir
		child, err := harness.StartChild(cmd)
		harness.Must(t, err)
		t.Cleanup(child.Kill)
		harness.Eventually(t, "HAProxy to start", func() error {
			_, err := socket.Client{Path: config.MasterSocket}.Serving(t.Context())
			return err
		})
		return child
	}
}

func TestSomeoneElsesFileNeedsAdopt(t *testing.T) {
	t.Parallel()
	config, start := external(t)
	svc := web(t, "shop", newTask(t, "a"))
	theirs := conf.DefaultTemplate + fmt.Sprintf("listen theirs\n  bind %s\n  server x %s\n", addressOf(svc), newTask(t, "theirs").at)
	writeFile(t, config.ConfigFile, theirs)
	start()
	d, err := haproxy.New(config)
	harness.Must(t, err)
	if fault, ok := errors.AsType[*balancer.Fault](d.Verify(t.Context())); !ok || !strings.Contains(fault.Error(), "--adopt") {
		t.Fatalf("Verify: %v", fault)
	}
	d.Want(svc)
	harness.Must(t, errors.Join(d.Apply(t.Context(), "shop", "test").Err, d.CleanUp(t.Context()), d.Close(t.Context(), true)))
	expect(t, "the file", readText(t, config.ConfigFile), theirs)

	config.Adopt, config.StopOnExit = true, true
	r := startRig(t, func(c *haproxy.Config) { *c = config })
	harness.Must(t, r.CleanUp(t.Context()))
	expect(t, "unclaimed", r.Survey().Unclaimed, []string{"backend theirs"})
	expect(t, "the answer with no service yet", get(t, urlOf(svc)), "theirs")
	r.apply(svc)
	r.restart()
	expect(t, "the answer", get(t, urlOf(svc)), "a")
	expect(t, "the copy", readText(t, config.ConfigFile+".before-pacer"), theirs)

	config.Adopt, config.Owner = false, "other"
	d, err = haproxy.New(config)
	harness.Must(t, err)
	if err := d.Verify(t.Context()); err == nil || !strings.Contains(err.Error(), "owner id pacer") {
		t.Fatalf("Verify by another installation: %v", err)
	}
}

func TestASidecarStartsOnPacersFile(t *testing.T) {
	config, start := external(t)
	r := newRig(t, func(c *haproxy.Config) { *c = config })
	expect(t, "CleanUp misses HAProxy", socket.Absent(r.CleanUp(t.Context())), true)
	child := start()
	harness.Must(t, r.Verify(t.Context()))
	a, b, c := newTask(t, "a"), newTask(t, "b"), newTask(t, "c")
	svc := web(t, "shop", a)
	r.apply(svc)
	svc.Members = members(a, b)
	member(svc, a).Drain, member(svc, a).DrainTokens = v1alpha1.DrainOffline, []string{"one"}
	r.apply(svc)
	svc.Members = members(a, b, c)
	member(svc, a).Drain, member(svc, a).DrainTokens = v1alpha1.DrainOffline, []string{"two"}
	r.apply(svc)
	r.expectInFile(c)

	child.Kill()
	r.want(svc)
	report := r.Apply(t.Context(), "shop", "test")
	if report.Err == nil || reason(report) != "" || report.Members[0].Connections != nil || r.Probe(t.Context()) == nil {
		t.Fatalf("with HAProxy gone: %+v", report)
	}
	start()
	expect(t, "answers", spread(t, 4, urlOf(svc)), map[string]int{"b": 2, "c": 2})
}

func TestAWrongConfigPathIsPutBack(t *testing.T) {
	config, start := external(t)
	writeFile(t, config.ConfigFile, conf.DefaultTemplate)
	start()
	r := newRig(t, func(c *haproxy.Config) { *c = config; c.ConfigFile += ".other" })
	r.want(web(t, "shop"))
	if err := r.Apply(t.Context(), "shop", "test").Err; err == nil || !strings.Contains(err.Error(), "check --haproxy-config") {
		t.Fatalf("Apply: %v", err)
	}
	expect(t, "the file", readText(t, r.path), "")
}

func TestAnEarlierHAProxyStopsThoughNothingWasWritten(t *testing.T) {
	r := newRig(t)
	svc := web(t, "shop", newTask(t, "a"))
	r.apply(svc)
	harness.Must(t, r.Close(t.Context(), true))

	stranger := r.settings
	stranger.Owner = "other"
	d, err := haproxy.New(stranger)
	harness.Must(t, err)
	expect(t, "another installation is refused", d.(haproxy.Driver).StopEarlier(t.Context()) != nil, true)
	expect(t, "the answer", get(t, urlOf(svc)), "a")

	r.open()
	harness.Must(t, errors.Join(r.Close(t.Context(), true), r.Driver.(haproxy.Driver).StopEarlier(t.Context())))
	expect(t, "the answer at the end", get(t, urlOf(svc)), "no answer")
}
