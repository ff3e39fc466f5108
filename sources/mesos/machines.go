package mesos

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Machine is one that is scheduled for maintenance, or down. It has a host name, an IP address or both.
type Machine struct {
	Hostname, IP string
	// Start is zero if the schedule does not show the machine, and End if its window never closes.
	Start, End time.Time
	Down       bool
}

type machineID struct {
	Hostname string `json:"hostname"`
	IP       string `json:"ip"`
}

// nanoseconds is an integer throughout, as a start exceeds what a float64 holds.
type nanoseconds struct {
	Nanoseconds int64 `json:"nanoseconds"`
}

type schedule struct {
	Windows []struct {
		Machines       []machineID `json:"machine_ids"`
		Unavailability struct {
			Start    *nanoseconds `json:"start"`
			Duration *nanoseconds `json:"duration"`
		} `json:"unavailability"`
	} `json:"windows"`
}

type status struct {
	Draining []struct {
		ID machineID `json:"id"`
	} `json:"draining_machines"`
	Down []machineID `json:"down_machines"`
}

type getter func(path string) ([]byte, error)

// readMachines reads again if a machine drains with no window: it may have been cancelled between the two requests.
func readMachines(get getter) ([]Machine, error) {
	machines, err := readOnce(get)
	if slices.ContainsFunc(machines, func(m Machine) bool { return m.Start.IsZero() && !m.Down }) {
		return readOnce(get)
	}
	return machines, err
}

func readOnce(get getter) ([]Machine, error) {
	var now status
	var planned schedule
	if err := decode(get, "status", &now, "draining_machines", "down_machines"); err != nil {
		return nil, err
	}
	if err := decode(get, "schedule", &planned, "windows"); err != nil {
		return nil, err
	}
	byID := map[machineID]*Machine{}
	machine := func(id machineID) *Machine {
		id.Hostname = strings.ToLower(id.Hostname)
		if byID[id] == nil {
			byID[id] = &Machine{Hostname: id.Hostname, IP: id.IP}
		}
		return byID[id]
	}
	for _, draining := range now.Draining {
		machine(draining.ID)
	}
	for _, id := range now.Down {
		machine(id).Down = true
	}
	for _, window := range planned.Windows {
		when := window.Unavailability
		if when.Start == nil {
			return nil, errors.New("read the maintenance schedule: a window has no start")
		}
		for _, id := range window.Machines {
			m := machine(id)
			m.Start = time.Unix(0, when.Start.Nanoseconds).UTC()
			if when.Duration != nil {
				m.End = m.Start.Add(time.Duration(when.Duration.Nanoseconds))
			}
		}
	}
	if byID[machineID{}] != nil {
		return nil, errors.New("a machine under maintenance has neither a hostname nor an ip")
	}
	var machines []Machine
	for _, m := range byID {
		machines = append(machines, *m)
	}
	slices.SortFunc(machines, func(a, b Machine) int { return cmp.Or(cmp.Compare(a.Hostname, b.Hostname), cmp.Compare(a.IP, b.IP)) })
	return machines, nil
}

// decode takes {} for "no maintenance", but not some other JSON, such as a proxy's, that merely lacks the keys.
func decode[T any](get getter, name string, into *T, keys ...string) error {
	body, err := get("/master/maintenance/" + name)
	if err != nil {
		return fmt.Errorf("read the maintenance %s: %w", name, err)
	}
	var fields map[string]json.RawMessage
	if json.Unmarshal(body, &fields) != nil || fields == nil || json.Unmarshal(body, into) != nil ||
		len(fields) > 0 && !slices.ContainsFunc(keys, func(key string) bool { return fields[key] != nil }) {
		return fmt.Errorf("the reply is not a Mesos maintenance %s", name)
	}
	return nil
}
