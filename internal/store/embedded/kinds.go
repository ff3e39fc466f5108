package embedded

import (
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"slices"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/yaml"

	"github.com/pacer-lb/pacer/config/crd"
)

const crdKeyPrefix = keyPrefix + "/apiextensions.k8s.io/customresourcedefinitions/"

// kinds keeps pacer's CRDs in the database. It writes them there directly, so the API never
// serves an older schema after an upgrade, and a first start need not wait for them to be established.
type kinds struct {
	client *clientv3.Client
	wanted []*apiextensionsv1.CustomResourceDefinition
}

func loadKinds(client *clientv3.Client) (*kinds, error) {
	k := &kinds{client: client}
	return k, fs.WalkDir(crd.Files, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		var definition apiextensionsv1.CustomResourceDefinition
		text, err := crd.Files.ReadFile(path)
		if err == nil {
			err = yaml.Unmarshal(text, &definition)
		}
		if err != nil {
			return fmt.Errorf("read %s: %w", path, err)
		}
		apiextensionsv1.SetObjectDefaults_CustomResourceDefinition(&definition)
		k.wanted = append(k.wanted, &definition)
		return nil
	})
}

// install writes each CRD that is missing or differs, and returns their names.
func (k *kinds) install(ctx context.Context) (written []string, err error) {
	for _, want := range k.wanted {
		wrote, err := k.installOne(ctx, want)
		if err != nil {
			return written, fmt.Errorf("install the CRD %s: %w", want.Name, err)
		}
		if wrote {
			written = append(written, want.Name)
		}
	}
	return written, nil
}

func (k *kinds) installOne(ctx context.Context, want *apiextensionsv1.CustomResourceDefinition) (bool, error) {
	key := crdKeyPrefix + want.Name
	found, err := k.client.Get(ctx, key)
	if err != nil {
		return false, err
	}
	next, revision := established(want), int64(0)
	if len(found.Kvs) > 0 {
		next, revision = &apiextensionsv1.CustomResourceDefinition{}, found.Kvs[0].ModRevision
		if err := json.Unmarshal(found.Kvs[0].Value, next); err != nil {
			return false, err
		}
		// A deletion that has begun is left to finish.
		if next.DeletionTimestamp != nil || equality.Semantic.DeepEqual(next.Spec, want.Spec) {
			return false, nil
		}
		next.Spec, next.Status.AcceptedNames = want.Spec, want.Spec.Names
		for _, version := range want.Status.StoredVersions {
			if !slices.Contains(next.Status.StoredVersions, version) {
				next.Status.StoredVersions = append(next.Status.StoredVersions, version)
			}
		}
	}
	next.Generation++
	value, err := json.Marshal(next)
	if err != nil {
		return false, err
	}
	// Losing this race is harmless: the winner's write brings keep back here.
	unchanged := clientv3.Compare(clientv3.ModRevision(key), "=", revision)
	result, err := k.client.Txn(ctx).If(unchanged).Then(clientv3.OpPut(key, string(value))).Commit()
	return err == nil && result.Succeeded, err
}

// established returns a new CRD as the API server's own controllers would leave it.
func established(want *apiextensionsv1.CustomResourceDefinition) *apiextensionsv1.CustomResourceDefinition {
	next := want.DeepCopy()
	next.UID, next.CreationTimestamp = uuid.NewUUID(), metav1.Now()
	// The server holds every create for two seconds after this time, for the sake of peers that it does not have here.
	since := metav1.NewTime(next.CreationTimestamp.Add(-3 * time.Second))
	next.Status.AcceptedNames = want.Spec.Names
	next.Status.Conditions = []apiextensionsv1.CustomResourceDefinitionCondition{
		{Type: apiextensionsv1.NamesAccepted, Status: apiextensionsv1.ConditionTrue, LastTransitionTime: since,
			Reason: "NoConflicts", Message: "no conflicts found"},
		{Type: apiextensionsv1.Established, Status: apiextensionsv1.ConditionTrue, LastTransitionTime: since,
			Reason: "InitialNamesAccepted", Message: "the initial names have been accepted"},
	}
	return next
}

// keep puts back a CRD that someone deletes or edits.
func (k *kinds) keep(ctx context.Context, log *zap.Logger) {
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		if err := k.watch(ctx, log); err != nil && ctx.Err() == nil {
			log.Error("Cannot keep the CRDs in place", zap.Error(err))
		}
	}, time.Second)
}

func (k *kinds) watch(ctx context.Context, log *zap.Logger) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	// The notice that the watch exists is the first event, so nothing before it is missed.
	for event := range k.client.Watch(ctx, crdKeyPrefix, clientv3.WithPrefix(), clientv3.WithCreatedNotify()) {
		if err := event.Err(); err != nil {
			return err
		}
		written, err := k.install(ctx)
		if err != nil {
			return err
		}
		for _, name := range written {
			log.Warn("Put back a CRD that was deleted or edited", zap.String("crd", name))
		}
	}
	return nil
}
