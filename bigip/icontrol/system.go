package icontrol

import (
	"context"
	"encoding/json"
	"errors"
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

const saveTasks = "task/sys/config"

type task struct {
	ID      json.Number `json:"_taskId"`
	State   string      `json:"_taskState"`
	Message string      `json:"_taskResultMessage"`
}

// StartSave has the device write its running configuration to disk in the background, since a plain
// request can time out. A device that has no such tasks saves at once, and then the id is empty.
func (c *Client) StartSave(ctx context.Context) (id string, err error) {
	save := map[string]string{"command": "save"}
	var made task
	err = c.command(ctx, saveTasks, save, into(&made))
	reply, replied := errors.AsType[*Error](err)
	if Refused(err) || (replied && reply.Status == http.StatusNotFound) || (err == nil && made.ID == "") {
		return "", c.command(ctx, "sys/config", save, nil)
	} else if err != nil {
		return "", err
	}
	start := request{method: http.MethodPut, path: "tm/" + saveTasks + "/" + made.ID.String(), body: []byte(`{"_taskState":"VALIDATING"}`)}
	return made.ID.String(), lostTask(c.call(ctx, start, nil))
}

// SaveDone reports whether a save that StartSave began has ended well.
func (c *Client) SaveDone(ctx context.Context, id string) (bool, error) {
	var now task
	if err := c.read(ctx, saveTasks+"/"+url.PathEscape(id), into(&now)); err != nil {
		return false, lostTask(err)
	}
	if now.State == "FAILED" {
		return false, &Error{Status: http.StatusOK, Message: "the task failed: " + now.Message}
	}
	return now.State == "COMPLETED", nil
}

// lostTask keeps a task that a restart has forgotten from counting as a refusal to save.
func lostTask(err error) error {
	if NotFound(err) {
		return errors.New("the device has lost the task: " + err.Error())
	}
	return err
}
