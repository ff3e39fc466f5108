package embedded

import (
	"bytes"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// The most objects, and bytes of their JSON, that are kept decoded. The latest always is.
const maxDecodes, maxDecodedBytes = 32, 1 << 20

// sharedDecodes decodes a stored object once where the API server would three times: for the
// writer's reply, for the watch, and for the status write that follows. A copy is much cheaper.
type sharedDecodes struct {
	runtime.Codec

	mu sync.Mutex
	// recent has the latest first.
	recent []decoding
}

type decoding struct {
	data   []byte
	result func() (runtime.Object, error)
}

func (c *sharedDecodes) Decode(data []byte, defaults *schema.GroupVersionKind, into runtime.Object,
) (runtime.Object, *schema.GroupVersionKind, error) {
	target, untyped := into.(*unstructured.Unstructured)
	if defaults != nil || (into != nil && !untyped) {
		return c.Codec.Decode(data, defaults, into)
	}
	obj, err := c.find(data).result()
	if err != nil {
		return nil, nil, err
	}
	obj = obj.DeepCopyObject()
	if untyped {
		*target = *obj.(*unstructured.Unstructured)
		obj = target
	}
	return obj, new(obj.GetObjectKind().GroupVersionKind()), nil
}

func (c *sharedDecodes) find(data []byte) decoding {
	c.mu.Lock()
	defer c.mu.Unlock()
	size, keep := len(data), 0
	for i, d := range c.recent {
		if bytes.Equal(d.data, data) {
			return d
		}
		size += len(d.data)
		if size <= maxDecodedBytes && i+1 < maxDecodes {
			keep++
		}
	}
	data = bytes.Clone(data)
	d := decoding{data, sync.OnceValues(func() (runtime.Object, error) { return runtime.Decode(c.Codec, data) })}
	c.recent = slices.Insert(slices.Delete(c.recent, keep, len(c.recent)), 0, d)
	return d
}
