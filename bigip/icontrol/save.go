package icontrol

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
)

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
