package objects

import (
	"context"
	"slices"
	"strconv"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

// pagingStore has 1,200 services, each with its position as its generation.
type pagingStore struct {
	client.Client
	compacted bool
	sizes     []int
}

func (s *pagingStore) List(_ context.Context, into client.ObjectList, opts ...client.ListOption) error {
	asked, list := new(client.ListOptions).ApplyOptions(opts), into.(*v1alpha1.LoadBalancerServiceList)
	if s.compacted && asked.Continue != "" {
		return apierrors.NewResourceExpired("too old")
	}
	first, _ := strconv.Atoi(asked.Continue)
	end := 1200
	if asked.Limit > 0 && first+int(asked.Limit) < end {
		end = first + int(asked.Limit)
		list.Continue = strconv.Itoa(end)
	}
	list.Items = make([]v1alpha1.LoadBalancerService, end-first)
	for i := range list.Items {
		list.Items[i].Generation, list.Items[i].Namespace = int64(first+i), asked.Namespace
	}
	s.sizes = append(s.sizes, end-first)
	return nil
}

func TestAListIsReadInPagesAndWholeIfTheyExpire(t *testing.T) {
	for compacted, want := range map[bool][]int{false: {500, 500, 200}, true: {500, 1200}} {
		store := &pagingStore{compacted: compacted}
		var list v1alpha1.LoadBalancerServiceList
		if err := (InPages{store}).List(t.Context(), &list, client.InNamespace("edge")); err != nil {
			t.Fatal(err)
		}
		if !slices.Equal(store.sizes, want) || len(list.Items) != 1200 {
			t.Fatalf("got %d services in pages of %v, want 1200 in %v", len(list.Items), store.sizes, want)
		}
		for i, svc := range list.Items {
			if svc.Generation != int64(i) || svc.Namespace != "edge" {
				t.Fatalf("item %d is number %d of %q", i, svc.Generation, svc.Namespace)
			}
		}
	}
}
