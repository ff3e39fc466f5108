package bigip

import (
	"context"
	"fmt"
	"slices"

	"github.com/pacer-lb/pacer/bigip/icontrol"
)

// Folders is what config sync does with the partitions that pacer writes on the units of a pair.
type Folders struct {
	// Problem is empty if the way that they are synced suits pacer's settings.
	Problem string
	// Outside names the partitions that the sync group does not sync.
	Outside []string
}

// ReadFolders asks a unit which device group syncs each partition. What the user may not read is no problem.
func (c Config) ReadFolders(ctx context.Context, client *icontrol.Client) (folders Folders, err error) {
	written := c.Partitions
	if c.SharedNodes {
		written = union([]string{sharedPartition}, written)
	}
	var groups []string
	unread := false
	for _, partition := range written {
		group, err := client.FolderGroup(ctx, partition)
		switch {
		case err != nil && !icontrol.Refused(err):
			return folders, err
		case err != nil:
			unread = true
		case c.SyncGroup != "" && group != nameOf(c.SyncGroup):
			folders.Outside = append(folders.Outside, partition)
		default:
			groups = append(groups, group)
		}
	}
	if len(folders.Outside) > 0 {
		folders.Problem = fmt.Sprintf("the device group %s does not sync the partition %s, "+
			"so the standby never gets pacer's changes there; put its folder in that group, or drop --bigip-sync-group",
			c.SyncGroup, list(folders.Outside))
	}
	if c.SyncGroup != "" {
		return folders, nil
	}
	all, err := client.List(ctx, icontrol.DeviceGroups, "")
	if err != nil && (!icontrol.Refused(err) || icontrol.NotFound(err)) {
		return folders, err
	}
	for _, obj := range all {
		group := obj.(*icontrol.DeviceGroup)
		// A folder is in the failover group unless someone has taken it out.
		if group.AutoSync == "enabled" && (slices.Contains(groups, group.Name) || (unread && group.Type == "sync-failover")) {
			folders.Problem = fmt.Sprintf("the device group %[1]s syncs automatically, so pacer will not write each unit; "+
				"start it with --bigip-sync-group %[1]s", group.Name)
		}
	}
	return folders, nil
}
