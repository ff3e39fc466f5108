package settings

// Autoscaler says where sizes come from.
type Autoscaler struct{}

func (a *Autoscaler) declare(*Set) {}

// Validate implements Group.
func (a *Autoscaler) Validate() error { return nil }

func (a *Autoscaler) needs(*Run) error { return nil }
