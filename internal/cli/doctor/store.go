package doctor

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/cli/finding"
	"github.com/pacer-lb/pacer/internal/settings"
	"github.com/pacer-lb/pacer/internal/store"
)

func checkStore(ctx context.Context, s *settings.Run) []Subject {
	subject := Subject{Kind: "store", Name: s.Store.DataDir}
	if s.Store.Kind == settings.StoreKubernetes {
		subject = Subject{Kind: "store", Name: "namespace " + s.Store.Namespace, Checks: checkCluster(ctx, s)}
	} else {
		subject.add(checkDataDir(s.Store.DataDir))
	}
	if path := s.Logging.AuditLog; path != "-" && path != "" {
		subject.add(checkAuditLog(path))
	}
	return []Subject{subject}
}

// writable asks the kernel, since trying would leave a trace.
func writable(path string) error {
	const writeOK = 2
	if err := syscall.Access(path, writeOK); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

func checkDataDir(dir string) finding.Finding {
	const check = "directory"
	existing := filepath.Clean(dir)
	info, err := os.Stat(existing)
	for errors.Is(err, fs.ErrNotExist) && existing != filepath.Dir(existing) {
		existing = filepath.Dir(existing)
		info, err = os.Stat(existing)
	}
	switch {
	case err != nil:
	case !info.IsDir():
		err = fmt.Errorf("%s is not a directory", existing)
	default:
		err = writable(existing)
	}
	switch {
	case err != nil:
		return finding.Fail(check, "%v", err).WithFix("give --data-dir a directory that pacer's user can write")
	case existing != filepath.Clean(dir):
		return finding.Pass(check, "pacer can create it")
	}
	if _, _, err := store.Connect(store.Location{DataDir: dir}); err == nil {
		return finding.Warn(check, "a pacer is running on it").
			WithFix("stop that one before starting another, or give each its own --data-dir")
	}
	return finding.Pass(check, "pacer can write it")
}

func checkAuditLog(path string) finding.Finding {
	err := writable(path)
	if errors.Is(err, fs.ErrNotExist) {
		err = writable(filepath.Dir(path))
	}
	if err != nil {
		return finding.Fail("audit log", "%v", err).WithFix("give --audit-log a file that pacer's user can write")
	}
	return finding.Pass("audit log", "pacer can write %s", path)
}

// right is a rule of config/rbac/role.yaml. A test keeps the two the same.
type right struct {
	group, resource, name, verbs string
	// optional rights only add comfort or caution.
	optional bool
}

const leases, rollouts, rolloutEnvs, evacuations, relocations = "leases", "rollouts", "rolloutenvs", "evacuations", "relocations"

const rolloutRevisions = "rolloutrevisions"

var rights = []right{
	{group: "pacer.dev", resource: "loadbalancerservices", verbs: "create delete get list update watch"},
	{group: "pacer.dev", resource: "loadbalancers", verbs: "create delete get list watch"},
	{group: "pacer.dev", resource: "loadbalancerservices/status", verbs: "update"},
	{group: "pacer.dev", resource: "loadbalancers/status", verbs: "update"},
	{group: "pacer.dev", resource: rollouts, verbs: "create delete get list update watch"},
	{group: "pacer.dev", resource: rollouts + "/status", verbs: "update"},
	{group: "pacer.dev", resource: rolloutEnvs, verbs: "create delete get list update watch"},
	{group: "pacer.dev", resource: rolloutRevisions, verbs: "create delete get list"},
	{group: "pacer.dev", resource: evacuations, verbs: "create delete get list update watch"},
	{group: "pacer.dev", resource: evacuations + "/status", verbs: "update"},
	{group: "pacer.dev", resource: relocations, verbs: "create delete get list watch"},
	{group: "pacer.dev", resource: relocations + "/status", verbs: "update"},
	{group: "pacer.dev", resource: "changearchives", verbs: "create get list update", optional: true},
	{group: "coordination.k8s.io", resource: leases, verbs: "create"},
	{group: "coordination.k8s.io", resource: leases, name: "pacer", verbs: "get update"},
	{group: "events.k8s.io", resource: "events", verbs: "create patch", optional: true},
	{group: "apiextensions.k8s.io", resource: "customresourcedefinitions", name: "loadbalancerservices.pacer.dev",
		verbs: "get", optional: true},
}

func checkCluster(ctx context.Context, s *settings.Run) []finding.Finding {
	unusable := func(err error) []finding.Finding {
		return []finding.Finding{finding.Fail("connection", "%v", err).
			WithFix("check --kubeconfig and --context, or run this in pacer's pod")}
	}
	config, err := store.Cluster(s.Store.Kubeconfig, s.Store.Context)
	if err != nil {
		return unusable(err)
	}
	config.Timeout = maxWait
	cluster, err := kubernetes.NewForConfig(config)
	if err != nil {
		return unusable(err)
	}
	var served metav1.APIResourceList
	err = cluster.RESTClient().Get().AbsPath("/apis", v1alpha1.GroupVersion.String()).Do(ctx).Into(&served)
	if err != nil && !apierrors.IsNotFound(err) {
		return unusable(err)
	}
	kinds := finding.Pass("crds", "the cluster has pacer's kinds")
	needed := []string{"loadbalancerservices", "loadbalancers"}
	if s.Rollouts.Enabled {
		needed = append(needed, rollouts, rolloutEnvs, rolloutRevisions)
	}
	if s.Maintenance.Asked() {
		needed = append(needed, evacuations, relocations)
	}
	missing := slices.DeleteFunc(needed, func(name string) bool {
		return slices.ContainsFunc(served.APIResources, func(r metav1.APIResource) bool { return r.Name == name })
	})
	if len(missing) > 0 {
		kinds = finding.Fail("crds", "the cluster lacks %s", strings.Join(missing, " and ")).
			WithFix("pacer crds | kubectl apply --server-side -f -")
	}
	hasArchive := slices.ContainsFunc(served.APIResources, func(r metav1.APIResource) bool { return r.Name == "changearchives" })
	if len(missing) == 0 && !hasArchive {
		kinds = finding.Warn("crds", "the cluster lacks changearchives, so pacer history has only recent changes").
			WithFix("pacer crds | kubectl apply --server-side -f -")
	}
	return []finding.Finding{finding.Pass("connection", "%s", config.Host), kinds, checkRights(ctx, cluster, s)}
}

func checkRights(ctx context.Context, cluster kubernetes.Interface, s *settings.Run) finding.Finding {
	var denied []string
	level := finding.Warning
	for _, r := range rights {
		kind, _, _ := strings.Cut(r.resource, "/")
		if (kind == leases && !s.Store.LeaderElect) || (strings.HasPrefix(kind, "rollout") && !s.Rollouts.Enabled) {
			continue
		}
		// Without the flags only pacer agent needs these.
		r.optional = r.optional || (kind == evacuations || kind == relocations) && !s.Maintenance.Asked()
		namespace := s.Store.Namespace
		if r.resource == "customresourcedefinitions" {
			namespace = ""
		}
		if r.resource == rollouts && s.AppFiles.Dir == "" {
			r.verbs = "get list watch" // Only app files write Rollouts.
		}
		lacks, err := r.lacking(ctx, cluster, namespace)
		if err != nil {
			return finding.New("rights", finding.Unknown, "the cluster will not say: %v", err)
		}
		if lacks != "" {
			denied = append(denied, lacks)
			if !r.optional {
				level = finding.Failed
			}
		}
	}
	if len(denied) == 0 {
		return finding.Pass("rights", "this account has all that pacer needs")
	}
	return finding.New("rights", level, "this account may not:").WithNotes(denied...).
		WithFix("bind it to the roles of the Helm chart or of config/rbac")
}

// lacking names what the account may not do, or is empty. It makes access reviews, which the cluster answers and does not store.
func (r right) lacking(ctx context.Context, cluster kubernetes.Interface, namespace string) (string, error) {
	asked := authorizationv1.ResourceAttributes{Namespace: namespace, Group: r.group, Name: r.name}
	asked.Resource, asked.Subresource, _ = strings.Cut(r.resource, "/")
	var verbs []string
	for asked.Verb = range strings.FieldsSeq(r.verbs) {
		review := &authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &asked}}
		answer, err := cluster.AuthorizationV1().SelfSubjectAccessReviews().Create(ctx, review, metav1.CreateOptions{})
		if err != nil {
			return "", err
		}
		if !answer.Status.Allowed {
			verbs = append(verbs, asked.Verb)
		}
	}
	if len(verbs) == 0 {
		return "", nil
	}
	return strings.TrimSuffix(strings.Join(verbs, ", ")+" "+r.resource+" in "+r.group, " in "), nil
}
