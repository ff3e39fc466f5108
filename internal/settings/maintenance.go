package settings

// Maintenance says how hosts are cleared.
type Maintenance struct{}

func (m *Maintenance) declare(*Set) {}

// Validate implements Group.
func (m *Maintenance) Validate() error { return nil }

func (m *Maintenance) needs(*Run) error { return nil }
