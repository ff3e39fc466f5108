package settings

// AppFiles says where app definitions are kept.
type AppFiles struct{}

func (a *AppFiles) declare(*Set) {}

// Validate implements Group.
func (a *AppFiles) Validate() error { return nil }

func (a *AppFiles) needs(*Run) error { return nil }
