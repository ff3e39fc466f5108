package marathon

import (
	"context"
	"slices"

	"github.com/pacer-lb/pacer/internal/core/workload"
)

// Deployment is a change that Marathon is carrying out.
type Deployment struct {
	ID           string           `json:"id"`
	AffectedApps []workload.AppID `json:"affectedApps"`
	AffectedPods []string         `json:"affectedPods"`
	Steps        []step           `json:"steps"`
	// CurrentStep counts from 1.
	CurrentStep int `json:"currentStep"`
}

// Deployments lists the running deployments.
func (c *Client) Deployments(ctx context.Context) ([]Deployment, error) {
	return read(ctx, c, call{kind: kindDeployments, path: "/v2/deployments", entryDepth: 1}, decodeJSON[[]Deployment])
}

// passed reports whether every step that acts on the app is over.
func (d *Deployment) passed(id workload.AppID) bool {
	if d.CurrentStep < 1 || d.CurrentStep > len(d.Steps) {
		return false
	}
	ahead := appActions(d.Steps[d.CurrentStep-1:]...)
	return !slices.ContainsFunc(ahead, func(a action) bool { return a.target() == id })
}

// notePassedSteps marks the apps that a running deployment is done with. Marathon drops their
// readiness results at the next step. If the deployments cannot be read, such tasks go on waiting.
func (c *Client) notePassedSteps(ctx context.Context, apps ...*workload.App) {
	waiting := slices.DeleteFunc(slices.Clone(apps), func(app *workload.App) bool {
		return len(app.ReadinessCheckResults) > 0 || len(app.Unready()) == 0
	})
	if len(waiting) == 0 {
		return
	}
	running, err := c.Deployments(ctx)
	if err != nil {
		return
	}
	for _, app := range waiting {
		app.StepsPassed = !slices.ContainsFunc(app.Deployments, func(ref workload.DeploymentRef) bool {
			return !slices.ContainsFunc(running, func(d Deployment) bool { return d.ID == ref.ID && d.passed(app.ID) })
		})
	}
}
