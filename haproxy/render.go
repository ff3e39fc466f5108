package haproxy

import (
	"github.com/pacer-lb/pacer/internal/balancer"
)

// Render returns the configuration that an empty HAProxy would get for the services, and a report
// on each. It needs no HAProxy, so ports and certificates are taken on trust.
func Render(config Config, services []*balancer.Service) ([]byte, []balancer.Report, error) {
	d, err := newDriver(config)
	if err != nil {
		return nil, nil, err
	}
	for _, svc := range services {
		d.Want(svc)
	}
	reports := make([]balancer.Report, len(services))
	for i, svc := range services {
		reports[i] = d.report(d.wants[svc.Name])
	}
	file := d.file()
	file.Owner = ""
	for _, name := range d.settlement().moving {
		file.Services = append(file.Services, d.successor(d.wants[name]))
	}
	text, _ := file.Render()
	return text, reports, nil
}
