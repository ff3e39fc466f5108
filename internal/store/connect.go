package store

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/pacer-lb/pacer/internal/settings"
)

// KubeconfigPath is where the embedded store leaves its credentials.
func KubeconfigPath(dataDir string) string { return filepath.Join(dataDir, "kubeconfig") }

// FleetKubeconfigPath is where the embedded store leaves the credentials for a fleet.
func FleetKubeconfigPath(dataDir string) string { return filepath.Join(dataDir, "fleet.kubeconfig") }

// Connect finds the store and the namespace for a client command. An explicit kubeconfig, context
// or data directory wins; then ./pacer-data, if it is there; then kubectl's usual rules.
func Connect(opts settings.Client) (*rest.Config, string, error) {
	if opts.DataDir == "" && opts.Kubeconfig == "" && opts.Context == "" && !opts.Kubectl {
		if _, err := os.Stat(settings.DefaultDataDir); !errors.Is(err, fs.ErrNotExist) {
			opts.DataDir = settings.DefaultDataDir
		}
	}
	if opts.DataDir != "" {
		return connectEmbedded(opts)
	}
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath, rules.MigrationRules = opts.Kubeconfig, nil
	config, namespace, err := load(clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, overrides(opts)))
	if clientcmd.IsEmptyConfig(err) && opts.Kubectl {
		return nil, "", errors.New("kubectl has no context: set KUBECONFIG, or give --kubeconfig or the --data-dir of a running pacer")
	}
	if clientcmd.IsEmptyConfig(err) && opts.Kubeconfig == "" {
		err = fmt.Errorf("found neither ./%s nor a kubeconfig: give the --data-dir of a running pacer, or --kubeconfig", settings.DefaultDataDir)
		return nil, "", notRunning{err, settings.DefaultDataDir}
	}
	if err != nil {
		return nil, "", fmt.Errorf("--kubeconfig: %w", err)
	}
	return config, namespace, nil
}

func connectEmbedded(opts settings.Client) (*rest.Config, string, error) {
	config, namespace, err := loadFile(KubeconfigPath(opts.DataDir), opts)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		err = fmt.Errorf("pacer has not run on the data directory %s: give the --data-dir of a running pacer", opts.DataDir)
		return nil, "", notRunning{err, opts.DataDir}
	case errors.Is(err, fs.ErrPermission):
		return nil, "", fmt.Errorf("%w: run this as the user that pacer runs as", err)
	case err != nil:
		return nil, "", fmt.Errorf("--data-dir: %w", err)
	}
	// A handshake, because another program may have been given the port since pacer stopped.
	tlsConfig, err := rest.TLSConfigFor(config)
	if err != nil {
		return nil, "", fmt.Errorf("%s: %w", KubeconfigPath(opts.DataDir), err)
	}
	conn, err := tls.DialWithDialer(&net.Dialer{Timeout: 10 * time.Second}, "tcp", strings.TrimPrefix(config.Host, "https://"), tlsConfig)
	if err != nil {
		return nil, "", notRunning{fmt.Errorf("pacer is not running on the data directory %s: %w", opts.DataDir, err), opts.DataDir}
	}
	return config, namespace, conn.Close()
}

// Cluster returns the operator's credentials for --store kubernetes: the named kubeconfig, or
// the pod's service account. It never reads ~/.kube/config or $KUBECONFIG, which may name any cluster.
func Cluster(kubeconfig, context string) (*rest.Config, error) {
	if kubeconfig != "" {
		config, _, err := loadFile(kubeconfig, settings.Client{Context: context})
		if err != nil {
			return nil, fmt.Errorf("--kubeconfig: %w", err)
		}
		return config, nil
	}
	config, err := rest.InClusterConfig()
	if errors.Is(err, rest.ErrNotInCluster) {
		return nil, errors.New("--store kubernetes needs --kubeconfig when pacer is not in a pod")
	}
	if err != nil {
		return nil, fmt.Errorf("--store kubernetes: read the pod's service account: %w", err)
	}
	return Tune(config), nil
}

// EndpointsCluster returns the credentials for the cluster whose Services give members: its own, or else the store's.
func EndpointsCluster(s *settings.Run) (*rest.Config, error) {
	if s.Kubernetes.Kubeconfig == "" {
		return Cluster(s.Store.Kubeconfig, s.Store.Context)
	}
	config, _, err := loadFile(s.Kubernetes.Kubeconfig, settings.Client{Context: s.Kubernetes.Context})
	if err == nil {
		_, err = rest.TLSConfigFor(config)
	}
	if err != nil {
		return nil, fmt.Errorf("--endpoints-kubeconfig: %w", err)
	}
	return config, nil
}

// Join is Cluster for a member of a fleet, which also takes its namespace from the kubeconfig.
func Join(kubeconfig, context string) (*rest.Config, string, error) {
	if kubeconfig == "" {
		config, err := rest.InClusterConfig()
		if err != nil {
			return nil, "", fmt.Errorf("--kubeconfig is required, unless pacer has a pod's service account: %w", err)
		}
		return Tune(config), "default", nil
	}
	config, namespace, err := loadFile(kubeconfig, settings.Client{Context: context})
	if err != nil {
		return nil, "", fmt.Errorf("--kubeconfig: %w", err)
	}
	return config, namespace, nil
}

// loadFile reads one kubeconfig, with none of kubectl's fallbacks.
func loadFile(path string, opts settings.Client) (*rest.Config, string, error) {
	file, err := clientcmd.LoadFromFile(path)
	if err == nil {
		err = clientcmd.ResolveLocalPaths(file)
	}
	if err != nil {
		return nil, "", err
	}
	return load(clientcmd.NewDefaultClientConfig(*file, overrides(opts)))
}

func overrides(opts settings.Client) *clientcmd.ConfigOverrides {
	o := &clientcmd.ConfigOverrides{CurrentContext: opts.Context}
	o.Context.Namespace = opts.Namespace
	return o
}

func load(source clientcmd.ClientConfig) (*rest.Config, string, error) {
	config, err := source.ClientConfig()
	if err != nil {
		return nil, "", err
	}
	namespace, _, err := source.Namespace()
	return Tune(config), namespace, err
}
