package store

import (
	"cmp"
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
)

// DefaultDataDir is where the embedded store lives, relative to the working directory.
const DefaultDataDir = "pacer-data"

// Location says how a command finds the objects of a running pacer.
type Location struct {
	DataDir    string
	Kubeconfig string
	Context    string
	Namespace  string
	// Kubectl says that pacer runs as kubectl's plugin, which does not look for a data directory unasked.
	Kubectl bool
}

// KubeconfigPath is where the embedded store leaves its credentials.
func KubeconfigPath(dataDir string) string { return filepath.Join(dataDir, "kubeconfig") }

// Connect finds the store and the namespace for a client command. An explicit kubeconfig, context
// or data directory wins; then ./pacer-data, if it is there; then kubectl's usual rules.
func Connect(where Location) (*rest.Config, string, error) {
	if where.DataDir == "" && where.Kubeconfig == "" && where.Context == "" && !where.Kubectl {
		if _, err := os.Stat(DefaultDataDir); !errors.Is(err, fs.ErrNotExist) {
			where.DataDir = DefaultDataDir
		}
	}
	if where.DataDir != "" {
		return connectEmbedded(where)
	}
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath, rules.MigrationRules = where.Kubeconfig, nil
	config, namespace, err := load(clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, overrides(where)))
	if clientcmd.IsEmptyConfig(err) && where.Kubectl {
		return nil, "", errors.New("kubectl has no context: set KUBECONFIG, or give --kubeconfig or the --data-dir of a running pacer")
	}
	if clientcmd.IsEmptyConfig(err) && where.Kubeconfig == "" {
		err = errors.New("found neither ./" + DefaultDataDir + " nor a kubeconfig: give the --data-dir of a running pacer, or --kubeconfig")
		return nil, "", notRunning{err, DefaultDataDir}
	}
	if err != nil {
		return nil, "", fmt.Errorf("--kubeconfig: %w", err)
	}
	return config, namespace, nil
}

func connectEmbedded(where Location) (*rest.Config, string, error) {
	config, namespace, err := loadFile(KubeconfigPath(where.DataDir), where)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		err = fmt.Errorf("pacer has not run on the data directory %s: give the --data-dir of a running pacer", where.DataDir)
		return nil, "", notRunning{err, where.DataDir}
	case errors.Is(err, fs.ErrPermission):
		return nil, "", fmt.Errorf("%w: run this as the user that pacer runs as", err)
	case err != nil:
		return nil, "", fmt.Errorf("--data-dir: %w", err)
	}
	// A handshake, because another program may have been given the port since pacer stopped.
	tlsConfig, err := rest.TLSConfigFor(config)
	if err != nil {
		return nil, "", fmt.Errorf("%s: %w", KubeconfigPath(where.DataDir), err)
	}
	address := strings.TrimPrefix(config.Host, "https://")
	conn, err := tls.DialWithDialer(&net.Dialer{Timeout: 10 * time.Second}, "tcp", address, tlsConfig)
	if err != nil {
		return nil, "", notRunning{fmt.Errorf("pacer is not running on the data directory %s: %w", where.DataDir, err), where.DataDir}
	}
	return config, namespace, conn.Close()
}

// Cluster returns the operator's credentials for --store kubernetes: the named kubeconfig, or
// the pod's service account. It never reads ~/.kube/config or $KUBECONFIG, which may name any cluster.
func Cluster(kubeconfig, context string) (*rest.Config, error) {
	if kubeconfig != "" {
		config, _, err := Join(kubeconfig, context)
		return config, err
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

// EndpointsCluster returns the credentials in --endpoints-kubeconfig.
func EndpointsCluster(kubeconfig, context string) (*rest.Config, error) {
	config, _, err := loadFile(kubeconfig, Location{Context: context})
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
	config, namespace, err := loadFile(kubeconfig, Location{Context: context})
	if err != nil {
		return nil, "", fmt.Errorf("--kubeconfig: %w", err)
	}
	return config, namespace, nil
}

// MemberUser begins the user's name in the kubeconfig of a member of the fleet. The member's name follows.
const MemberUser = "member:"

// MemberName returns the member that a kubeconfig was made for, or nothing. Join reports a file that cannot be used.
func MemberName(kubeconfig, context string) string {
	file, err := clientcmd.LoadFromFile(kubeconfig)
	if err != nil {
		return ""
	}
	if chosen := file.Contexts[cmp.Or(context, file.CurrentContext)]; chosen != nil {
		if name, found := strings.CutPrefix(chosen.AuthInfo, MemberUser); found {
			return name
		}
	}
	return ""
}

// loadFile reads one kubeconfig, with none of kubectl's fallbacks.
func loadFile(path string, where Location) (*rest.Config, string, error) {
	file, err := clientcmd.LoadFromFile(path)
	if err == nil {
		err = clientcmd.ResolveLocalPaths(file)
	}
	if err != nil {
		return nil, "", err
	}
	return load(clientcmd.NewDefaultClientConfig(*file, overrides(where)))
}

func overrides(where Location) *clientcmd.ConfigOverrides {
	o := &clientcmd.ConfigOverrides{CurrentContext: where.Context}
	o.Context.Namespace = where.Namespace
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
