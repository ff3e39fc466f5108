package strategy

// Hosts says which hosts must be cleared.
type Hosts struct{}
