package bigipsim

import (
	"bytes"
	"net/http"
	"time"
)

// SlowReads returns a hook for SetFault that charges a read for each object in its reply,
// members and profiles included. A read that would take longer than limit times out.
func (d *Device) SlowReads(perObject, limit time.Duration) func(Request) Fault {
	return func(req Request) Fault {
		if req.Method != http.MethodGet {
			return NoFault
		}
		reply, _ := d.Admin(req.Method, req.Path, "") // A refusal costs nothing.
		cost := perObject * time.Duration(bytes.Count(reply, []byte(`"fullPath":`)))
		sleep(d.ctx, min(cost, limit))
		if cost > limit {
			return FaultTimeoutUnapplied
		}
		return NoFault
	}
}
