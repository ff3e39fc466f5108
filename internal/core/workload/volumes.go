package workload

// Volume is a volume of an app's container. One that is neither persistent nor external is a host path or a secret.
type Volume struct {
	ContainerPath string          `json:"containerPath"`
	Persistent    *struct{}       `json:"persistent"`
	External      *ExternalVolume `json:"external"`
}

// ExternalVolume is storage outside the agents. Unless it is shared, only one app may name it.
type ExternalVolume struct {
	Name   string `json:"name"`
	Shared bool   `json:"shared"`
}

// Secret names an entry of the DC/OS secret store.
type Secret struct {
	Source string `json:"source"`
}

// Volumes lists the app's volumes.
func (a *App) Volumes() []Volume {
	if a.Container == nil {
		return nil
	}
	return a.Container.Volumes
}
