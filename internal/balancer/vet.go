package balancer

import "context"

// Vetter is a Driver that can judge settings without applying them.
type Vetter interface {
	// Vet returns a *Refusal if the device would not take the service's settings, and any other error if it
	// cannot tell. It writes nothing. The services of one group change together, so none is in another's way.
	Vet(context.Context, *Service) error
}
