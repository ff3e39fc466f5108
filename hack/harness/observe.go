package harness

import (
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

// direct uses no proxy, and a new connection for each request.
var direct = &http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: Patience / 3}

// Get returns the trimmed body of a 200 reply. A simulated task answers with its id.
func Get(url string) (string, error) {
	reply, err := direct.Get(url)
	if err != nil {
		return "", err
	}
	defer func() { _ = reply.Body.Close() }()
	return readOK(reply)
}

func readOK(reply *http.Response) (string, error) {
	body, err := io.ReadAll(reply.Body)
	if err == nil && reply.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %.200q", reply.Status, body)
	}
	return strings.TrimSpace(string(body)), err
}

// Probe asks /healthz or /readyz.
func (p *Pacer) Probe(path string) error {
	_, err := Get("http://" + p.Probes.String() + path)
	return err
}

// Metric sums the series of a name that have the given labels, written as name, value, name, value.
// It fails if there is none. A histogram has the names NAME_count, NAME_sum and NAME_bucket.
func (p *Pacer) Metric(name string, labels ...string) (float64, error) {
	samples, err := p.samples(name, labels)
	var sum float64
	for _, sample := range samples {
		sum += float64(sample.Value)
	}
	return sum, err
}

func (p *Pacer) samples(name string, labels []string) (model.Vector, error) {
	text, err := Get("http://" + p.Metrics.String() + "/metrics")
	if err != nil {
		return nil, err
	}
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(strings.NewReader(text + "\n"))
	if err != nil {
		return nil, err
	}
	samples, err := expfmt.ExtractSamples(&expfmt.DecodeOptions{}, slices.Collect(maps.Values(families))...)
	if err != nil {
		return nil, err
	}
	for pair := range slices.Chunk(append([]string{model.MetricNameLabel, name}, labels...), 2) {
		samples = slices.DeleteFunc(samples, func(s *model.Sample) bool { return string(s.Metric[model.LabelName(pair[0])]) != pair[1] })
	}
	if len(samples) == 0 {
		return nil, fmt.Errorf("no series of %s has the labels %q", name, labels)
	}
	return samples, nil
}

// WaitVerifies waits until every device, or each with the given labels, has had n verifies
// that began after the call.
func (p *Pacer) WaitVerifies(n int, labels ...string) error {
	var first map[model.LabelValue]int
	return Poll(context.Background(), fmt.Sprint(n, " verifies"), func() error {
		samples, err := p.samples("pacer_device_verifies_total", labels)
		if err != nil {
			return err
		}
		counts := map[model.LabelValue]int{}
		for _, sample := range samples {
			counts[sample.Metric["device"]] += int(sample.Value)
		}
		if first == nil {
			first = counts
		}
		for device, count := range counts {
			// The first to end may have begun before the call.
			if count-first[device] <= n {
				return fmt.Errorf("device %s has ended %d", device, count-first[device])
			}
		}
		return nil
	})
}

// Services lists the LoadBalancerService objects.
func (p *Pacer) Services() ([]v1alpha1.LoadBalancerService, error) {
	var list v1alpha1.LoadBalancerServiceList
	err := p.Client().List(context.Background(), &list)
	return list.Items, err
}

// Service returns the object generated for the first port of an app or deployment group.
func (p *Pacer) Service(group string) (*v1alpha1.LoadBalancerService, error) {
	services, err := p.Services()
	if err != nil {
		return nil, err
	}
	for _, service := range services {
		if source := service.Spec.Source; source != nil && source.Group == group && source.PortIndex == 0 {
			return &service, nil
		}
	}
	return nil, fmt.Errorf("none of the %d LoadBalancerServices is for %s", len(services), group)
}

// Balancers lists the LoadBalancer objects.
func (p *Pacer) Balancers() ([]v1alpha1.LoadBalancer, error) {
	var list v1alpha1.LoadBalancerList
	err := p.Client().List(context.Background(), &list)
	return list.Items, err
}

func tail(text string, n int) string {
	lines := slices.Collect(strings.Lines(text))
	return strings.Join(lines[max(0, len(lines)-n):], "")
}
