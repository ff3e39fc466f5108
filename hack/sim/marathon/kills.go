package marathonsim

import (
	"net/http"
	"slices"
)

// resolveTasks skips unknown ids. It goes by instance, so from 1.8 the id of a
// task that has ended names its successor.
func (c *Cluster) resolveTasks(ids []string) ([]*task, *refusal) {
	var tasks []*task
	seen := map[*task]bool{}
	for _, id := range ids {
		instance, wellFormed := instanceOf(id)
		t := c.instances[instance]
		switch {
		case t == nil && !wellFormed:
			return nil, refuse(http.StatusBadRequest, "Invalid task id '%s'.", id)
		case t != nil && t.app.def != nil && !seen[t]:
			tasks, seen[t] = append(tasks, t), true
		}
	}
	return tasks, nil
}

func (c *Cluster) deleteTasks(r *request) *reply {
	var body struct{ IDs []string }
	if refused := decodeBody(r.body, &body); refused != nil {
		return refused.reply()
	}
	if body.IDs == nil {
		return unprocessable("Invalid JSON", "/ids", "error.path.missing").reply()
	}
	return c.killTasks(r, func() ([]*task, *refusal) { return c.resolveTasks(body.IDs) }, c.taskList)
}

// deleteAppTasks kills one task of an app or, given no id, all on the host parameter.
func (c *Cluster) deleteAppTasks(r *request, appID, taskID string) *reply {
	find := func() ([]*task, *refusal) {
		if c.current(appID) == nil {
			return nil, unknownApp(appID)
		}
		if taskID == "" {
			host := r.query.Get("host")
			return slices.DeleteFunc(slices.Clone(c.apps[appID].tasks), func(t *task) bool {
				return host != "" && host != "*" && host != t.agent.Host
			}), nil
		}
		tasks, refused := c.resolveTasks([]string{taskID})
		tasks = slices.DeleteFunc(tasks, func(t *task) bool { return t.app.id != appID })
		if refused == nil && len(tasks) == 0 && !r.flag("scale", false) {
			refused = refuse(http.StatusNotFound, "Task '%s' does not exist", taskID)
		}
		return tasks, refused
	}
	if taskID == "" {
		return c.killTasks(r, find, c.taskList)
	}
	return c.killTasks(r, find, func(tasks []*task) *reply {
		return rawReply(http.StatusOK, "application/json", []byte(`{"task":`), c.encodeTask(tasks[0]), []byte("}"))
	})
}

func (c *Cluster) killTasks(r *request, find func() ([]*task, *refusal), describe func([]*task) *reply) *reply {
	scale, wipe := r.flag("scale", false), r.flag("wipe", false)
	if scale && wipe {
		return refuse(http.StatusBadRequest, "You cannot use scale and wipe at the same time.").reply()
	}
	if scale {
		return c.accepted(write{force: r.flag("force", false), plan: func() ([]change, *refusal) {
			tasks, refused := find()
			return planKillAndScale(tasks), firstRefusal(refused, c.authorizeKill(tasks))
		}})
	}
	var rep *reply
	err := c.turn(false, func() error {
		tasks, refused := find()
		if refused != nil {
			return refused
		}
		rep = describe(tasks)
		c.kill(tasks, wipe)
		return nil
	})
	if err != nil {
		return errorReply(err)
	}
	return rep
}

// planKillAndScale goes by what a task reads as, not by whether it has been
// signalled, so repeating the request subtracts it again.
func planKillAndScale(tasks []*task) []change {
	var changes []change
	index := map[*app]int{}
	for _, t := range tasks {
		i, ok := index[t.app]
		if !ok {
			i, index[t.app] = len(changes), len(changes)
			changes = append(changes, change{id: t.app.id, def: t.app.def.resized(t.app.def.instances)})
		}
		ch := &changes[i]
		ch.victims = append(ch.victims, t)
		if t.state != Killing && !t.state.ended() && !t.inactive {
			ch.def.instances = max(0, ch.def.instances-1)
		}
	}
	return changes
}
