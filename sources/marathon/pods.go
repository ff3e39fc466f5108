package marathon

import (
	"context"
	"regexp"
)

var beforePods = regexp.MustCompile(`^(0|1\.[0-3])\.`)

// Pod is the part of a pod's status that says where it runs.
type Pod struct {
	ID        string        `json:"id"`
	Instances []PodInstance `json:"instances"`
}

// PodInstance is one instance of a pod.
type PodInstance struct {
	ID         string `json:"id"`
	Host       string `json:"agentHostname"`
	Containers []struct {
		Status string `json:"status"`
	} `json:"containers"`
}

// Ended reports whether all its containers have ended. Such an instance can stay listed with its old host.
func (p *PodInstance) Ended() bool {
	for _, container := range p.Containers {
		if !endedState(container.Status) || container.Status == "TASK_KILLING" {
			return false
		}
	}
	return len(p.Containers) > 0
}

// Pods lists the pods. Marathon before 1.4 has none.
func (c *Client) Pods(ctx context.Context) ([]Pod, error) {
	pods, err := read(ctx, c, call{kind: "pods", path: "/v2/pods/::status", entryDepth: 1}, decodeJSON[[]Pod])
	if err != nil {
		// An unknown route is a 500 like any other, so the version must tell.
		if info, failed := c.Info(ctx); failed == nil && beforePods.MatchString(info.Version) {
			return nil, nil
		}
	}
	return pods, err
}
