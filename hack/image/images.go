package main

import (
	"archive/tar"
	"fmt"
	"maps"
	"slices"
	"strings"
)

const (
	// user is the chart's. A number lets Kubernetes see that it is not root.
	user        = 65532
	home        = "var/lib/pacer"
	pacerPath   = "usr/local/bin/pacer"
	haproxyPath = "usr/sbin/haproxy"
	caBundle    = "etc/ssl/certs/ca-certificates.crt"
)

// image says how one image differs from the others.
type image struct {
	name, description string
	haproxy           bool
	// lowPorts lets pacer and HAProxy bind ports below 1024. Linux then refuses to start them
	// in a container that drops NET_BIND_SERVICE, as the chart's do.
	lowPorts bool
	args     []string
}

var images = []image{
	{name: "pacer", description: "Keeps F5 BIG-IP in step with Marathon"},
	{name: "pacer-haproxy", description: "pacer with HAProxy", haproxy: true},
	{
		name: "pacer-marathon-lb", description: "pacer with HAProxy, in place of marathon-lb", haproxy: true, lowPorts: true,
		args: []string{"sse", "--health-check", "--group", "external"},
	},
}

func (i image) entrypoint() []string {
	if i.haproxy {
		// The workers of an HAProxy master that dies fall to process 1, which must reap them.
		return []string{"/usr/bin/tini", "--", "/" + pacerPath}
	}
	return []string{"/" + pacerPath}
}

// layers puts what changes least first, so that a new release is one layer to pull.
func (i image) layers(binary []byte, packages map[string]debian) ([]tree, error) {
	base, err := baseLayer(packages)
	if err != nil {
		return nil, err
	}
	layers := []tree{base}
	if i.haproxy {
		haproxy, err := haproxyLayer(packages)
		if err != nil {
			return nil, err
		}
		layers = append(layers, haproxy)
	}
	layers = append(layers, tree{pacerPath: regular(0o755, binary)})
	if i.lowPorts {
		layers[1].allowLowPorts(haproxyPath)
		layers[2].allowLowPorts(pacerPath) // It tries each port before HAProxy gets it.
	}
	return layers, nil
}

func baseLayer(packages map[string]debian) (tree, error) {
	authorities := packages["ca-certificates"]
	var bundle []byte
	for _, name := range slices.Sorted(maps.Keys(authorities.files)) {
		if strings.HasPrefix(name, "usr/share/ca-certificates/") && strings.HasSuffix(name, ".crt") {
			bundle = fmt.Appendln(bundle, strings.TrimSpace(string(authorities.files[name].content)))
		}
	}
	if len(bundle) == 0 {
		return nil, missing("ca-certificates", "certificates")
	}
	layer := tree{
		caBundle:     regular(0o644, bundle),
		"etc/passwd": regular(0o644, fmt.Appendf(nil, "root:x:0:0::/:/sbin/nologin\npacer:x:%d:%[1]d::/%s:/sbin/nologin\n", user, home)),
		"etc/group":  regular(0o644, fmt.Appendf(nil, "root:x:0:\npacer:x:%d:\n", user)),
		// Scanners look here for whose advisories apply to the packages.
		"etc/os-release": regular(0o644, []byte("PRETTY_NAME=\"pacer, with packages of Debian 12\"\nID=debian\nVERSION_ID=\"12\"\n")),
		"tmp":            {kind: tar.TypeDir, mode: 0o1777},
		home:             {kind: tar.TypeDir, mode: 0o755, owner: user},
	}
	authorities.credit(layer)
	return layer, nil
}

// programs names the one file that is taken from each of these packages. All other packages are HAProxy's libraries.
var programs = map[string]string{
	"haproxy":   haproxyPath,
	"tini":      "usr/bin/tini",
	"coreutils": "bin/sleep", // For the chart's preStop hook.
	"dash":      "bin/dash",  // Marathon gives an app's cmd to /bin/sh.
}

func haproxyLayer(packages map[string]debian) (tree, error) {
	layer := tree{
		"bin/sh":            symlink("dash"),
		"usr/lib/ssl/certs": symlink("/etc/ssl/certs"), // Where HAProxy's @system-ca looks.
	}
	for name, path := range programs {
		program, ok := packages[name].files[path]
		if !ok {
			return nil, missing(name, "/"+path)
		}
		layer[path] = program
	}
	for name, p := range packages {
		if name == "ca-certificates" {
			continue
		}
		p.credit(layer)
		for path, f := range p.files {
			if programs[name] == "" && isLibrary(path) || strings.HasPrefix(path, "etc/haproxy/errors/") {
				layer[path] = f
			}
		}
	}
	return layer, nil
}

// isLibrary leaves out libc's converters of character sets, which are large and which HAProxy never loads.
func isLibrary(path string) bool {
	return strings.HasPrefix(strings.TrimPrefix(path, "usr/"), "lib") && !strings.Contains(path, "/gconv/")
}

func missing(name, what string) error {
	return fmt.Errorf("found no package %s with %s: fetch the packages again", name, what)
}
