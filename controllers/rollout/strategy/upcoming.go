package strategy

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/controllers/app/labels"
	"github.com/pacer-lb/pacer/internal/terminal"
	"github.com/pacer-lb/pacer/sources/marathon"
)

// vetting is where the new version stands with the load balancers. Its settings come into force only
// when the old version is gone, which is too late to learn that a device refuses them.
type vetting struct {
	// questions are what each service, by name, should have as spec.upcoming.
	questions map[string]*v1alpha1.Upcoming
	// open says that the new version may not start yet, nor the old one drain.
	open bool
}

func (p *pass) vet() (v vetting) {
	if !p.replacing() || p.frozen() || p.DryRun || p.status.Wanted == 0 || p.status.SettingsFrom == p.status.Target.App {
		return v
	}
	if p.goal == nil {
		// The question waits for the app, to which Marathon may yet assign ports.
		wants, _ := p.servicesOf(*p.status.Target)
		return vetting{open: len(p.questionsFor(wants)) > 0}
	}
	if !p.atTarget() {
		return v
	}
	v.questions = p.questionsFor(labels.Services([]*marathon.App{p.goal}, p.Labels))
	for _, s := range p.balancers.services {
		question := v.questions[s.Name]
		if question == nil {
			continue
		}
		switch refusal, silent := s.verdictOn(question); {
		case refusal != "":
			p.refuseSettings(refusal)
			v.open = true
		case silent != "":
			p.wait("%s has yet to judge the new version's settings", silent)
			v.open = true
		}
	}
	return v
}

// questionsFor picks the settings that would change. A service that is still to come is asked about by one that its devices have.
func (p *pass) questionsFor(wants []labels.Service) map[string]*v1alpha1.Upcoming {
	questions := map[string]*v1alpha1.Upcoming{}
	for _, want := range wants {
		if want.Settings == nil {
			continue
		}
		carrier := p.carrierOf(want)
		if carrier == nil {
			continue
		}
		question := cmp.Or(questions[carrier.Name], &v1alpha1.Upcoming{})
		question.Services = append(question.Services, v1alpha1.UpcomingService{Name: want.Name, Settings: *want.Settings})
		questions[carrier.Name] = question
	}
	for _, question := range questions {
		text, _ := json.Marshal(question.Services) // Settings are plain data.
		// A retry changes the request token, and so asks again.
		question.Token = digest(string(text), p.status.Target.Name, p.status.RequestToken)[:16]
	}
	return questions
}

// carrierOf returns the service that should hold the question, or nil if none need be asked.
func (p *pass) carrierOf(want labels.Service) *serviceView {
	services := p.balancers.services
	i := slices.IndexFunc(services, func(s *serviceView) bool { return s.Name == want.Name })
	if i < 0 {
		i = slices.IndexFunc(services, func(s *serviceView) bool {
			return slices.ContainsFunc(p.Balancers, func(lb v1alpha1.LoadBalancer) bool {
				return lb.Status.Serves(want.Settings) && s.Status.Device(lb.Name) != nil
			})
		})
	} else if spec := &services[i].Spec; spec.Declared != nil || equality.Semantic.DeepEqual(spec.Generated, want.Settings) {
		return nil
	}
	if i < 0 || services[i].Spec.Source != nil && services[i].Spec.Source.RequireApproval {
		return nil
	}
	return services[i]
}

// verdictOn returns any device's refusal, or else names a device whose answer is still needed.
func (s *serviceView) verdictOn(question *v1alpha1.Upcoming) (refusal, silent string) {
	passed := 0
	for _, device := range s.devices {
		switch report := s.Status.Device(device.name); {
		case report == nil || report.Verdict == nil || report.Verdict.Token != question.Token:
			silent = device.name
		case report.Verdict.Refusal != "":
			return fmt.Sprintf("%s would refuse the new version's settings: %s", device.name, report.Verdict.Refusal), ""
		default:
			passed++
		}
	}
	if passed >= s.quorum {
		return "", ""
	}
	return "", silent
}

// refuseSettings stops the rollout, as a definition that Marathon refuses does.
func (p *pass) refuseSettings(message string) {
	if p.goingBack() {
		p.invalid = finding{v1alpha1.ReasonRefused, message}
		return
	}
	p.status.Setback = &v1alpha1.Setback{
		Revision: hashOf(p.status.Target.Name), Reason: v1alpha1.ReasonRefused, Message: terminal.Clip(message, maxMessage),
	}
	p.plan.After = soon
}
