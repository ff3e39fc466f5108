package objects

import (
	"context"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/pager"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// InPages is an uncached client that lists a page at a time, as kubectl does.
// An API server holds a whole reply in memory, at ten times the size of its JSON.
type InPages struct{ client.Client }

// List returns all the pages as one.
func (c InPages) List(ctx context.Context, list client.ObjectList, opts ...client.ListOption) error {
	asked := new(client.ListOptions).ApplyOptions(opts)
	if asked.Limit > 0 || asked.Continue != "" {
		return c.Client.List(ctx, list, opts...)
	}
	whole, _, err := pager.New(func(ctx context.Context, next metav1.ListOptions) (runtime.Object, error) {
		page := list.DeepCopyObject().(client.ObjectList)
		return page, c.Client.List(ctx, page, asked, client.Limit(next.Limit), client.Continue(next.Continue))
	}).List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	items, err := meta.ExtractList(whole)
	if err != nil {
		return err
	}
	list.SetResourceVersion(whole.(metav1.ListInterface).GetResourceVersion())
	return meta.SetList(list, items)
}
