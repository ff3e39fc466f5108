package icontrol

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
)

// Rest holds the writable fields of an object that its type has no name for. Only GetWhole fills it, and a write sends it.
type Rest map[string]json.RawMessage

// derived are the fields that the device works out itself, apart from the links, which end in Reference.
var derived = []string{
	"kind", "selfLink", "generation", "subPath", "creationTime", "lastModifiedTime",
	"vsIndex", "synCookieStatus", "mask", "floating", "unit", "inheritedTrafficGroup", "ephemeral", "fqdn",
}

func isDerived(name string) bool {
	return strings.HasSuffix(name, "Reference") || slices.Contains(derived, name)
}

// GetWhole is Get for an object that is to be copied. A pool's members have their Rest too.
func (c *Client) GetWhole(ctx context.Context, kind Kind, fullPath string) (Object, error) {
	var raw json.RawMessage
	if err := c.read(ctx, kind.location(fullPath), into(&raw)); err != nil {
		return nil, fmt.Errorf("read %s %s: %w", kind, fullPath, err)
	}
	obj := kind.New()
	if err := decodeWhole(raw, obj); err != nil {
		return nil, fmt.Errorf("read %s %s: %w", kind, fullPath, err)
	}
	return obj, nil
}

func decodeWhole(raw json.RawMessage, obj Object) error {
	var rest Rest
	if err := json.Unmarshal(raw, obj); err != nil {
		return err
	}
	if err := json.Unmarshal(raw, &rest); err != nil {
		return err
	}
	if pool, ok := obj.(*Pool); ok && len(pool.MembersReference.Items) > 0 {
		var members Subcollection[json.RawMessage]
		if err := json.Unmarshal(rest["membersReference"], &members); err != nil {
			return err
		}
		for i, member := range members.Items {
			if err := decodeWhole(member, &pool.MembersReference.Items[i]); err != nil {
				return err
			}
		}
	}
	for _, field := range reflect.VisibleFields(reflect.TypeOf(obj).Elem()) {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		delete(rest, name)
	}
	maps.DeleteFunc(rest, func(name string, _ json.RawMessage) bool { return isDerived(name) })
	obj.Common().Rest = rest
	return nil
}

// encode returns the body of a write.
func encode(obj Object) (json.RawMessage, error) {
	body, err := json.Marshal(obj)
	if err != nil || obj.Common().Rest == nil {
		return body, err
	}
	fields := maps.Clone(obj.Common().Rest)
	if err := json.Unmarshal(body, &fields); err != nil {
		return nil, err
	}
	if pool, ok := obj.(*Pool); ok && len(pool.Members) > 0 {
		members := make([]json.RawMessage, len(pool.Members))
		for i := range pool.Members {
			if members[i], err = encode(&pool.Members[i]); err != nil {
				return nil, err
			}
		}
		if fields["members"], err = json.Marshal(members); err != nil {
			return nil, err
		}
	}
	return json.Marshal(fields)
}
