package strategy

// Inputs are the shared defaults and the autoscaler's size.
type Inputs struct{}

func (p *pass) reportInputs() {}
