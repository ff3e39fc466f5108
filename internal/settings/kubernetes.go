package settings

// Kubernetes says which pods may be members.
type Kubernetes struct{}

func (k *Kubernetes) declare(*Set) {}

// Validate implements Group.
func (k *Kubernetes) Validate() error { return nil }

func (k *Kubernetes) needs(*Run) error { return nil }
