package icontrol

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
)

// Partition is an administrative partition.
type Partition struct {
	DefaultRouteDomain int
	// Version is the TMOS version of the unit that answered.
	Version string
}

// Partition reads one partition.
func (c *Client) Partition(ctx context.Context, name string) (Partition, error) {
	var reply struct {
		DefaultRouteDomain int
		SelfLink           string
	}
	if err := c.read(ctx, "auth/partition/"+url.PathEscape(name), into(&reply)); err != nil {
		return Partition{}, fmt.Errorf("read partition %s: %w", name, err)
	}
	partition := Partition{DefaultRouteDomain: reply.DefaultRouteDomain}
	if link, err := url.Parse(reply.SelfLink); err == nil {
		partition.Version = link.Query().Get("ver")
	}
	return partition, nil
}

// MemberID identifies a member in statistics, whose own keys vary with the version.
type MemberID struct {
	// Node is the node's full path.
	Node string
	Port uint16
}

// Connections returns the open connections of those members of a pool that report a plausible count.
func (c *Client) Connections(ctx context.Context, pool string) (map[MemberID]int64, error) {
	var reply status
	if err := c.read(ctx, string(Members(pool))+"/stats", into(&reply)); err != nil {
		return nil, fmt.Errorf("count the connections of pool %s: %w", pool, err)
	}
	counts := make(map[MemberID]int64, len(reply.Entries))
	for _, entry := range reply.Entries {
		values := entry.NestedStats.Entries
		port, portErr := strconv.ParseUint(string(values["port"].Value), 10, 16)
		// A gauge that has wrapped below zero does not fit in 63 bits, and says nothing.
		count, countErr := strconv.ParseUint(string(values["serverside.curConns"].Value), 10, 63)
		if portErr == nil && countErr == nil {
			counts[MemberID{Node: values["nodeName"].Description, Port: uint16(port)}] = int64(count)
		}
	}
	return counts, nil
}

// Access is a user's role in one partition, or in all-partitions.
type Access struct {
	Partition string `json:"name"`
	Role      string `json:"role"`
}

// Administers reports whether the role may do all that pacer needs, on the whole device.
func (a Access) Administers() bool { return a.Role == "admin" || a.Role == "resource-admin" }

// Access returns the roles of the client's user. Only local users can be read.
func (c *Client) Access(ctx context.Context) ([]Access, error) {
	var reply struct{ PartitionAccess []Access }
	if err := c.read(ctx, "auth/user/"+url.PathEscape(c.config.Username), into(&reply)); err != nil {
		return nil, fmt.Errorf("read user %s: %w", c.config.Username, err)
	}
	return reply.PartitionAccess, nil
}

func (c *Client) command(ctx context.Context, path string, args map[string]string, decode decoder) error {
	body, _ := json.Marshal(args) // Text always encodes.
	return c.call(ctx, request{method: http.MethodPost, path: "tm/" + path, body: body}, decode)
}
