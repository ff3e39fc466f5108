package haproxy

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"os"
	"regexp"
	"slices"
	"syscall"

	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/pacer-lb/pacer/haproxy/conf"
)

// endpoints are those of marathon-lb's stats port that HAProxy cannot answer itself. HAProxy decides who may use which.
func (d *driver) endpoints() http.Handler {
	workers := newWorkersReader(d.process)
	answers := map[string]func(context.Context) ([]byte, error){
		conf.PathCSV: func(ctx context.Context) ([]byte, error) {
			reading, err := workers.read(ctx)
			if err != nil {
				return nil, err
			}
			return reading.csv(d.state.file().Services), nil
		},
		// The CSV counts the old workers' connections, so nobody need wait for those workers to end.
		conf.PathPids: func(ctx context.Context) ([]byte, error) {
			reading, err := workers.read(ctx)
			if err != nil {
				return nil, err
			}
			return fmt.Appendf(nil, "%d %d", reading.procs.Master, reading.procs.Worker), nil
		},
		conf.PathHostMap: always(func() []byte { return mapText(hostMap(d.state.file())) }),
		conf.PathAppMap:  always(func() []byte { return mapText(appMap(d.state.file())) }),
		conf.PathConfig:  always(func() []byte { return configWithoutSecrets(d.state.file()) }),
		conf.PathReread:  signalSelf(syscall.SIGHUP, "SIGHUP"),
		conf.PathReload:  signalSelf(syscall.SIGUSR1, "SIGUSR1"),
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		answer, ok := answers[r.URL.Path]
		if !ok {
			http.NotFound(w, r)
			return
		}
		text, err := answer(r.Context())
		if err != nil {
			ctrllog.Log.V(1).Info("Could not answer on the stats port", "path", r.URL.Path, "error", err.Error())
			http.Error(w, "pacer cannot read HAProxy just now", http.StatusServiceUnavailable)
			return
		}
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		w.Header().Set("Cache-Control", "no-cache")
		_, _ = w.Write(text)
	})
}

func (d *driver) serveEndpoints() {
	d.state.setProblem(problemEndpoints, d.endpointServer.ensureListening())
}

// signalSelf leaves the work to pacer's handlers, so that a request does just what the signal does.
func signalSelf(signal syscall.Signal, name string) func(context.Context) ([]byte, error) {
	return func(context.Context) ([]byte, error) {
		return []byte("Sent " + name + " to pacer\n"), syscall.Kill(os.Getpid(), signal)
	}
}

// hostMap gives the backend of each host. A route with a path is in no map of marathon-lb's.
func hostMap(file conf.File) map[string]string {
	backends := map[string]string{}
	for _, s := range file.Services {
		for _, route := range s.Proxy.Routes {
			switch {
			case route.Path != "":
			case route.HostPort != 0:
				backends[fmt.Sprint(route.Host, ":", route.HostPort)] = s.Proxy.Name
			default:
				backends[route.Host] = s.Proxy.Name
			}
		}
	}
	return backends
}

func appMap(file conf.File) map[string]string {
	backends := map[string]string{}
	for _, app := range file.Apps() {
		backends[app.ID] = app.Backend
	}
	return backends
}

func mapText(entries map[string]string) (text []byte) {
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		text = fmt.Appendf(text, "%s %s\n", key, entries[key])
	}
	return text
}

// secretWord finds the lines that may hold a password, a hash or a key, in pacer's sections and in the template's.
var secretWord = regexp.MustCompile(`(?im)(\b(?:insecure-)?password|\bstats[ \t]+auth|\bcluster-secret|^[ \t#]*(?:pre)?setenv[ \t]+\S+|` +
	`-header[ \t]+'?[\w-]*(?:authorization|token|secret|key)[\w-]*'?)[ \t]+.*$`)

// configWithoutSecrets leaves out the record too, which repeats the hashes.
func configWithoutSecrets(file conf.File) []byte {
	file.Owner = ""
	text, _ := file.Render()
	return secretWord.ReplaceAll(conf.WithoutPasswords(text), []byte("$1 (hidden)"))
}

// always is an endpoint that cannot fail.
func always(text func() []byte) func(context.Context) ([]byte, error) {
	return func(context.Context) ([]byte, error) { return text(), nil }
}
