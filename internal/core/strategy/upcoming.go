package strategy

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/labels"
	"github.com/pacer-lb/pacer/internal/core/workload"
	"github.com/pacer-lb/pacer/internal/terminal"
	"k8s.io/apimachinery/pkg/api/equality"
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
	v.questions = p.questionsFor(labels.Services([]*workload.App{p.goal}, p.Labels))
	for _, s := range p.balancers.services {
		question := v.questions[s.Name]
		if question == nil {
			continue
		}
		for _, next := range question.Services {
			switch refusal, silent := p.verdictOn(&next.Settings, &s.Status, question.Token); {
			case refusal != "":
				p.refuseSettings(refusal)
				v.open = true
			case silent != "":
				p.wait("%s has yet to judge the new version's settings", silent)
				v.open = true
			}
		}
	}
	return v
}

// questionsFor picks the settings that would change. A service that is still to come is asked about by one that exists.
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

// carrierOf returns the service that should hold the question, or nil if the settings will change nothing by themselves.
func (p *pass) carrierOf(want labels.Service) *serviceView {
	services := p.balancers.services
	if len(services) == 0 {
		return nil
	}
	carrier := slices.MinFunc(services, func(a, b *serviceView) int { return cmp.Compare(a.Name, b.Name) })
	if i := slices.IndexFunc(services, func(s *serviceView) bool { return s.Name == want.Name }); i >= 0 {
		carrier = services[i]
		if carrier.Spec.Declared != nil || equality.Semantic.DeepEqual(carrier.Spec.Generated, want.Settings) {
			return nil
		}
	}
	if source := carrier.Spec.Source; source != nil && source.RequireApproval {
		return nil
	}
	return carrier
}

// verdictOn returns the refusal of any device that the settings name, or else names one whose answer is still needed.
func (p *pass) verdictOn(settings *v1alpha1.Settings, answers *v1alpha1.LoadBalancerServiceStatus, token string) (refusal, silent string) {
	devices := p.devicesFor(settings)
	asked, passed := 0, 0
	for _, lb := range devices {
		if lb.Covered(devices) {
			continue
		}
		asked++
		switch verdict := answers.Verdict(lb.Name, token); {
		case verdict == nil:
			silent = lb.Name
		case verdict.Refusal != "":
			return fmt.Sprintf("%s would refuse the new version's settings: %s", lb.Name, verdict.Refusal), ""
		default:
			passed++
		}
	}
	if passed >= share(asked, percent(p.rollout.Spec.MinUpPercent)) {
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
