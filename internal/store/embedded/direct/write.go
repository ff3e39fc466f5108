package direct

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strconv"

	jsonv2 "github.com/go-json-experiment/json"
	clientv3 "go.etcd.io/etcd/client/v3"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/apiserver/pkg/registry/generic/registry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

// maxBytes is the API server's limit on a request.
const maxBytes = 3 << 20

func (s *Services) create(ctx context.Context, svc *service, manager string) (err error) {
	if !isPlain(&svc.ObjectMeta) || svc.ResourceVersion != "" || len(svc.ManagedFields) > 0 {
		return errUnusual
	}
	next := record{Meta: metav1.ObjectMeta{
		Namespace: svc.Namespace, Name: svc.Name, Labels: svc.Labels, Annotations: svc.Annotations,
		UID: uuid.NewUUID(), CreationTimestamp: metav1.Now().Rfc3339Copy(), Generation: 1,
	}}
	if next.Spec, err = json.Marshal(&svc.Spec); err != nil {
		return err
	}
	if err := s.admit(ctx, &next, change{manager: manager, after: withMeta(&next.Meta, svc.Spec)}); err != nil {
		return err
	}
	return s.put(ctx, &next, 0, svc)
}

func (s *Services) update(ctx context.Context, svc *service, manager string) error {
	stored, revision, err := s.current(ctx, svc)
	if err != nil {
		return err
	}
	if !isPlain(&svc.ObjectMeta) || !isPlain(&stored.Meta) {
		return errUnusual
	}
	next := *stored
	next.Meta.Labels, next.Meta.Annotations = svc.Labels, svc.Annotations
	if next.Spec, err = json.Marshal(&svc.Spec); err != nil {
		return err
	}
	var old v1alpha1.LoadBalancerServiceSpec
	if err := jsonv2.Unmarshal(stored.Spec, &old, lenient); err != nil {
		return errUnusual
	}
	before, after := differences(old, svc.Spec)
	switch {
	case !equality.Semantic.DeepEqual(before, after) && !bytes.Equal(stored.Spec, next.Spec):
		next.Meta.Generation++
	case maps.Equal(stored.Meta.Labels, svc.Labels) && maps.Equal(stored.Meta.Annotations, svc.Annotations):
		return errUnusual
	default:
		next.Spec = stored.Spec
	}
	c := change{manager: manager, before: withMeta(&stored.Meta, before), after: withMeta(&next.Meta, after)}
	if err := s.admit(ctx, &next, c); err != nil {
		return err
	}
	return s.put(ctx, &next, revision, svc)
}

func (s *Services) updateStatus(ctx context.Context, svc *service, manager string) error {
	stored, revision, err := s.current(ctx, svc)
	if err != nil {
		return err
	}
	next := *stored
	if next.Status, err = json.Marshal(&svc.Status); err != nil {
		return err
	}
	old, err := stored.status()
	if err != nil || bytes.Equal(stored.Status, next.Status) || string(next.Status) == "{}" || !isPlain(&stored.Meta) {
		return errUnusual
	}
	c := change{manager: manager, subresource: "status", before: &service{Status: old}, after: &service{Status: svc.Status}}
	if err := s.admit(ctx, &next, c); err != nil {
		return err
	}
	if err := s.put(ctx, &next, revision, svc); err != nil {
		return err
	}
	svc.Spec = v1alpha1.LoadBalancerServiceSpec{}
	return jsonv2.Unmarshal(next.Spec, &svc.Spec, lenient)
}

// isPlain is false of metadata for which the API server has rules of its own.
func isPlain(meta *metav1.ObjectMeta) bool {
	return meta.GenerateName == "" && meta.DeletionTimestamp == nil && len(meta.Finalizers) == 0 && len(meta.OwnerReferences) == 0
}

func withMeta(meta *metav1.ObjectMeta, spec v1alpha1.LoadBalancerServiceSpec) *service {
	return &service{
		ObjectMeta: metav1.ObjectMeta{Namespace: meta.Namespace, Name: meta.Name, Labels: meta.Labels, Annotations: meta.Annotations},
		Spec:       spec,
	}
}

// admit validates a change, and notes its field manager in next.
func (s *Services) admit(ctx context.Context, next *record, c change) error {
	rules, err := s.rules()
	if err != nil {
		return fmt.Errorf("compile the schema of services: %w", err)
	}
	if !rules.allow(ctx, c) {
		return errUnusual
	}
	if next.Meta.ManagedFields, err = rules.track(next.Meta.ManagedFields, c); err != nil {
		return errUnusual
	}
	return nil
}

func (s *Services) read(ctx context.Context, name client.ObjectKey) (data []byte, revision int64, err error) {
	// The only member answers a write after applying it, so a read need not go through raft to see it.
	found, err := s.opts.Etcd.Get(ctx, s.key(name), clientv3.WithSerializable())
	if err == nil && len(found.Kvs) == 0 { // A watch hears of a new key a moment before such a read can find it.
		found, err = s.opts.Etcd.Get(ctx, s.key(name))
	}
	if err != nil {
		return nil, 0, err
	}
	if len(found.Kvs) == 0 {
		return nil, 0, apierrors.NewNotFound(resource, name.Name)
	}
	return found.Kvs[0].Value, found.Kvs[0].ModRevision, nil
}

// current returns the stored object that svc is an edit of.
func (s *Services) current(ctx context.Context, svc *service) (*record, int64, error) {
	data, revision, err := s.read(ctx, client.ObjectKeyFromObject(svc))
	if err != nil {
		return nil, 0, err
	}
	if svc.ResourceVersion == "" {
		return nil, 0, errUnusual
	}
	if svc.ResourceVersion != strconv.FormatInt(revision, 10) {
		return nil, 0, conflict(svc)
	}
	stored := &record{}
	if err := jsonv2.Unmarshal(data, stored, lenient); err != nil || stored.Meta.UID != svc.UID {
		return nil, 0, errUnusual
	}
	return stored, revision, nil
}

// put stores next if its key is still at revision, which is 0 for a new one. It leaves the new metadata and status in svc.
// The spec may be large, and its writer has it already.
func (s *Services) put(ctx context.Context, next *record, revision int64, svc *service) error {
	data, err := next.encode()
	if err != nil || len(data) > maxBytes {
		return errUnusual
	}
	key := s.key(client.ObjectKeyFromObject(svc))
	unchanged := clientv3.Compare(clientv3.ModRevision(key), "=", revision)
	result, err := s.opts.Etcd.Txn(ctx).If(unchanged).Then(clientv3.OpPut(key, string(data))).Commit()
	switch {
	case err != nil:
		return err
	case result.Succeeded:
		svc.ObjectMeta = next.Meta
		svc.ResourceVersion = strconv.FormatInt(result.Header.Revision, 10)
		svc.Status, err = next.status()
		return err
	case revision == 0:
		return apierrors.NewAlreadyExists(resource, svc.Name)
	}
	return conflict(svc)
}

func conflict(svc *service) error {
	return apierrors.NewConflict(resource, svc.Name, errors.New(registry.OptimisticLockErrorMsg))
}
