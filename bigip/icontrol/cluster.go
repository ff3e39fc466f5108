package icontrol

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"path"
	"slices"
	"strings"
)

// status is the nesting that statistics and the replies about a unit's HA state share.
type status struct {
	Description string
	// Value stays unparsed unless it is used, as a counter may be out of any range.
	Value       json.RawMessage
	Entries     map[string]status
	NestedStats struct{ Entries map[string]status }
}

// described returns every description under a name, at any depth.
func described(entries map[string]status, name string) (texts []string) {
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		if key == name {
			texts = append(texts, entries[key].Description)
		}
		texts = append(texts, described(entries[key].NestedStats.Entries, name)...)
	}
	return texts
}

func (c *Client) status(ctx context.Context, path string) (state string, details []string, err error) {
	var reply status
	if err := c.read(ctx, path, into(&reply)); err != nil {
		return "", nil, fmt.Errorf("read %s: %w", path, err)
	}
	states := described(reply.Entries, "status")
	if len(states) == 0 {
		return "", nil, fmt.Errorf("read %s: the reply has no status", path)
	}
	return states[0], described(reply.Entries, "details"), nil
}

// FailoverStatus returns ACTIVE, STANDBY or another state of the unit.
func (c *Client) FailoverStatus(ctx context.Context) (string, error) {
	state, _, err := c.status(ctx, "cm/failover-status")
	return state, err
}

// SyncStatus is the state of config sync, such as In Sync, Changes Pending or Disconnected, and the device's words about it.
type SyncStatus struct{ State, Details string }

// SyncStatus returns the state of one device group, or of all together if the device does not tell them apart.
func (c *Client) SyncStatus(ctx context.Context, group string) (SyncStatus, error) {
	state, details, err := c.status(ctx, "cm/sync-status")
	for _, line := range details {
		// A group's line reads "NAME (STATE): REASON".
		rest, ours := strings.CutPrefix(line, group+" (")
		if own, reason, ok := strings.Cut(rest, ")"); ours && ok && state != "Disconnected" {
			return SyncStatus{own, strings.TrimLeft(reason, ": ")}, nil
		}
	}
	return SyncStatus{state, strings.Join(details, "; ")}, err
}

// Sync starts copying this unit's configuration to the other units of a device group.
func (c *Client) Sync(ctx context.Context, group string) error {
	return c.command(ctx, "cm", map[string]string{"command": "run", "utilCmdArgs": "config-sync to-group " + group}, nil)
}

// FolderGroup returns the name of the device group that syncs a partition, which may be "none".
func (c *Client) FolderGroup(ctx context.Context, partition string) (string, error) {
	var reply struct{ DeviceGroup string }
	if err := c.read(ctx, "sys/folder/~"+url.PathEscape(partition), into(&reply)); err != nil {
		return "", fmt.Errorf("read folder /%s: %w", partition, err)
	}
	return path.Base(cmp.Or(reply.DeviceGroup, "none")), nil
}
