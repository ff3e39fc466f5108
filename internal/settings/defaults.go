package settings

// Defaults says what is merged under every app.
type Defaults struct{}

func (d *Defaults) declare(*Set) {}

// Validate implements Group.
func (d *Defaults) Validate() error { return nil }

func (d *Defaults) needs(*Run) error { return nil }
