package strategy

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/labels"
	"github.com/pacer-lb/pacer/internal/core/workload"
)

// settingsCheck is where the new version stands with the load balancers. Its settings come into force only
// when the old version is gone, which is too late to learn that a device refuses them.
type settingsCheck struct {
	// questions are what each service, by name, should have as spec.upcoming.
	questions map[string]*v1alpha1.Upcoming
	// pending says that the new version may not start yet, nor the old one drain.
	pending bool
}

func (o *observation) checkSettings() (v settingsCheck) {
	if !o.replacing() || o.frozen() || o.DryRun || o.status.Wanted == 0 {
		return v
	}
	if o.inPlace != nil && o.goal == nil && o.ownApp() != nil {
		// No app comes first to ask with, and the update puts the settings in force at once.
		wants, _ := o.servicesOf(*o.status.Target)
		return o.askAbout(wants)
	}
	if o.status.SettingsFrom == o.status.Target.App {
		return v
	}
	if o.goal == nil {
		// The question waits for the app, to which Marathon may yet assign ports.
		wants, _ := o.servicesOf(*o.status.Target)
		return settingsCheck{pending: len(o.questionsFor(wants)) > 0}
	}
	if !o.atTarget() {
		return v
	}
	return o.askAbout(labels.Services([]*workload.App{o.goal}, o.Labels))
}

func (o *observation) askAbout(wants []labels.Service) (v settingsCheck) {
	v.questions = o.questionsFor(wants)
	for _, s := range o.balancers.services {
		question := v.questions[s.Name]
		if question == nil {
			continue
		}
		for _, next := range question.Services {
			switch refusal, awaited := o.verdictOn(&next.Settings, s, question.Token); {
			case refusal != "":
				o.refuseSettings(refusal)
				v.pending = true
			case awaited != "":
				o.wait("%s has yet to judge the new version's settings", awaited)
				v.pending = true
			}
		}
	}
	return v
}

// questionsFor picks the settings that would change. A service that is still to come is asked about by one that exists.
func (o *observation) questionsFor(wants []labels.Service) map[string]*v1alpha1.Upcoming {
	questions := map[string]*v1alpha1.Upcoming{}
	for _, want := range wants {
		if want.Settings == nil {
			continue
		}
		carrier := o.carrierOf(want)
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
		question.Token = digest(string(text), o.status.Target.Name, o.status.RequestToken)[:16]
	}
	return questions
}

// carrierOf returns the service that should hold the question, or nil if the settings will change nothing by themselves.
func (o *observation) carrierOf(want labels.Service) *serviceView {
	services := o.balancers.services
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

// verdictOn returns the refusal of any device that the settings name, and names one whose answer is still needed.
func (in *input) verdictOn(settings *v1alpha1.Settings, s *serviceView, token string) (refusal, awaited string) {
	devices := in.devicesFor(settings)
	_, awaited = in.quorum(devices, func(i int) string {
		verdict := s.Status.Verdict(devices[i].Name, token)
		if verdict == nil {
			return devices[i].Name
		}
		if refusal == "" && verdict.Refusal != "" {
			refusal = fmt.Sprintf("%s would refuse the new version's settings: %s", devices[i].Name, verdict.Refusal)
		}
		return ""
	})
	return refusal, awaited
}

// refuseSettings stops the rollout, as a definition that Marathon refuses does.
func (o *observation) refuseSettings(message string) {
	if o.goingBack() {
		o.invalid = finding{v1alpha1.ReasonRefused, message}
		return
	}
	o.status.Setback = setbackOf(&o.status, finding{v1alpha1.ReasonRefused, message})
	o.again = true
}
