package haproxy

import "github.com/pacer-lb/pacer/internal/balancer"

// Render returns the configuration that an empty HAProxy would get for the services, and a report
// on each. It needs no HAProxy, so ports and certificates are taken on trust.
func Render(config Config, services []*balancer.Service) ([]byte, []balancer.Report, error) {
	frame, err := config.frame()
	if err != nil {
		return nil, nil, err
	}
	st := newState(config, frame)
	for _, svc := range services {
		st.want(svc)
	}
	reports := make([]balancer.Report, len(services))
	for i, svc := range services {
		reports[i] = st.report(st.wants[svc.Name])
	}
	file := st.file()
	file.Owner = ""
	for _, name := range st.reloadPlan().changing {
		file.Services = append(file.Services, st.successor(st.wants[name]))
	}
	text, _ := file.Render()
	return text, reports, nil
}
