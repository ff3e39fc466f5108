package plan

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/pacer-lb/pacer/internal/balancer"
	"github.com/pacer-lb/pacer/internal/terminal"
)

// maxListed bounds each list of notices, and of what would not change. The JSON form has it all.
const maxListed = 20

var looks = map[balancer.Action]struct {
	sign  string
	style terminal.Style
}{
	balancer.Create: {"+", terminal.Green},
	balancer.Update: {"~", terminal.Yellow},
	balancer.Delete: {"-", terminal.Red},
}

// Print writes each device's verdict and changes, then the problems of the apps and the notices.
func (p *Plan) Print(out *terminal.Printer) {
	for i := range p.Devices {
		if i > 0 {
			out.Line("")
		}
		p.Devices[i].print(out)
	}
	printProblems(out, "Problems in the apps:", p.Problems)
	for _, topic := range Topics {
		printList(out, topic.Heading()+":", p.On(topic))
	}
}

func (d *Device) print(out *terminal.Printer) {
	out.Styled(terminal.Bold, "%s: %s", title(d.Name, string(d.Role)), d.Verdict())
	if d.Paused {
		out.Styled(terminal.Yellow, "The device is paused: nothing is written until pacer resume.")
	}
	for _, service := range d.Services {
		if service.changesMoreThanMonitors() {
			service.print(out)
		}
	}
	d.printCorrections(out)
	printProblems(out, "Problems on the device:", d.Problems)

	var orphans []string
	for _, orphan := range d.Orphans {
		orphans = append(orphans, fmt.Sprintf("%s (%s, origin %s)", orphan.Service, orphan.Object, orphan.Origin))
	}
	printList(out, "Left alone, with pacer's mark but no service here (see pacer release):", orphans)
	printList(out, "Left alone, as they are not pacer's:", d.Unclaimed)
}

// Verdict sums up the changes in one line.
func (d *Device) Verdict() string {
	switch {
	case len(d.Services) == 0 && len(d.Errors) > 0:
		return "could not be planned"
	case len(d.Services) == 0:
		return "no changes"
	}
	counts := map[balancer.Action]int{}
	changed, corrected := 0, 0
	for _, service := range d.Services {
		for _, change := range service.Changes {
			counts[change.Action]++
		}
		if service.changesMoreThanMonitors() {
			changed++
		}
		if len(service.Corrections) > 0 {
			corrected++
		}
	}
	changes := fmt.Sprintf("%d to create, %d to update, %d to delete, in %s",
		counts[balancer.Create], counts[balancer.Update], counts[balancer.Delete], terminal.Count(changed, "service"))
	corrections := "monitors to correct in " + terminal.Count(corrected, "service")
	switch {
	case corrected == 0:
		return changes
	case changed == 0:
		return corrections + ", and no other changes"
	}
	return changes + "; " + corrections
}

func (s *Service) changesMoreThanMonitors() bool { return len(s.Changes) > 0 || s.Waiting != "" }

func (d *Device) printCorrections(out *terminal.Printer) {
	corrected := slices.DeleteFunc(slices.Clone(d.Services), func(s Service) bool { return len(s.Corrections) == 0 })
	printHeading(out, "Monitor corrections. A pool that is serving gets them only once healthy members have passed them:", len(corrected))
	for _, s := range corrected {
		(&Service{Name: s.Name, App: s.App, Paused: s.Paused, Changes: s.Corrections}).print(out)
	}
}

func (s *Service) print(out *terminal.Printer) {
	out.Line("")
	out.Styled(terminal.Bold, "%s", title(s.Name, s.App))
	if s.Paused {
		out.Styled(terminal.Yellow, "  paused: nothing is written until pacer resume")
	}
	if s.Held {
		out.Styled(terminal.Yellow, "  held: much is missing from Marathon, or its members are still up, "+
			"so removals wait for pacer release")
	}
	for _, change := range s.Changes {
		look := looks[change.Action]
		out.Styled(look.style, "  %s %s", look.sign, change.Object())
		for _, field := range change.Fields {
			switch value := cmp.Or(field.After, field.Before); {
			case change.Action == balancer.Update:
				out.Line("      %s: %s -> %s", field.Name, cmp.Or(field.Before, "(none)"), cmp.Or(field.After, "(none)"))
			case value != "":
				out.Line("      %s: %s", field.Name, value)
			}
		}
	}
	if s.Waiting != "" {
		out.Styled(terminal.Yellow, "  %s", s.Waiting)
	}
}

// printHeading leaves out the heading of an empty section.
func printHeading(out *terminal.Printer, heading string, entries int) {
	if entries > 0 {
		out.Line("")
		out.Styled(terminal.Bold, "%s", heading)
	}
}

func printProblems(out *terminal.Printer, heading string, problems []Problem) {
	printHeading(out, heading, len(problems))
	for _, problem := range problems {
		out.Line("  %s: %s: %s", title(problem.Service, problem.App), problem.Reason, problem.Message)
	}
}

func printList(out *terminal.Printer, heading string, lines []string) {
	printHeading(out, heading, len(lines))
	for _, line := range lines[:min(len(lines), maxListed)] {
		out.Line("  %s", line)
	}
	if len(lines) > maxListed {
		out.Line("  and %d more, which -o json lists", len(lines)-maxListed)
	}
}

func title(name, detail string) string {
	if detail == "" {
		return name
	}
	return name + " (" + detail + ")"
}
