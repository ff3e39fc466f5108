package balancer

// Alarmer is a Driver that watches its device, and so knows of a failure before any call meets it.
type Alarmer interface {
	Driver
	// Alarms gives the reason each time the device is found unusable. Probe tells when that is over.
	Alarms() <-chan error
}
