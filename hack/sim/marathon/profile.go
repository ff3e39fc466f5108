package marathonsim

import (
	"fmt"
	"regexp"
	"strconv"
)

// profile is a Marathon 1.x release. Its methods name what changed between releases.
type profile struct{ minor, patch int }

var (
	versionPattern = regexp.MustCompile(`^1\.([1-9]|1[01])(?:\.(\d{1,4}))?$`)
	// latePatch stands for the head of each release branch.
	latePatch = map[int]int{1: 7, 3: 14, 4: 13, 5: 15, 6: 549, 7: 236, 8: 244, 9: 136, 10: 36, 11: 30}
)

func parseProfile(version string) (profile, error) {
	m := versionPattern.FindStringSubmatch(version)
	if m == nil {
		return profile{}, fmt.Errorf("version %q is not one of 1.1 to 1.11", version)
	}
	minor, _ := strconv.Atoi(m[1])
	patch, err := strconv.Atoi(m[2])
	if err != nil {
		patch = latePatch[minor]
	}
	return profile{minor, patch}, nil
}

func (p profile) String() string { return fmt.Sprintf("1.%d.%d", p.minor, p.patch) }

func (p profile) since(minor, patch int) bool {
	return p.minor > minor || p.minor == minor && p.patch >= patch
}

func (p profile) taskState() bool          { return p.since(1, 2) }
func (p profile) sharesServicePorts() bool { return p.since(3, 0) }
func (p profile) userNetworks() bool       { return p.since(3, 0) }
func (p profile) filtersEvents() bool      { return p.since(3, 7) }
func (p profile) instances() bool          { return p.since(4, 0) }
func (p profile) networks() bool           { return p.since(5, 0) }
func (p profile) limitsDeployments() bool  { return p.since(5, 15) }
func (p profile) emptyHealthList() bool    { return p.since(6, 0) }
func (p profile) redirectsEvents() bool    { return p.since(7, 0) }
func (p profile) heedsMaintenance() bool   { return p.since(7, 0) }
func (p profile) reusesInstances() bool    { return p.since(8, 0) }
func (p profile) countsWaiting() bool      { return p.since(8, 0) }
func (p profile) closesSlowStreams() bool  { return p.since(8, 0) }
func (p profile) plainTextTasks() bool     { return !p.since(10, 0) }
func (p profile) keepsMesosHealth() bool   { return p.since(11, 0) }

func (p profile) reservesIDs() bool { return p.since(6, 323) || p.minor == 5 && p.patch > 8 }

// killNeedsEveryApp reports whether kill-and-scale checks the right to update all apps, not only those of its tasks.
func (p profile) killNeedsEveryApp() bool {
	return !p.since(10, 5) && (p.minor != 9 || p.patch <= 109) && (p.minor != 8 || p.patch < 244)
}

// trimsVersions reports whether an app's versions lose their trailing zeros. A task's never do.
func (p profile) trimsVersions() bool { return p.minor == 5 && p.patch <= 5 }

func (p profile) eventBuffer() int {
	if p.since(5, 0) {
		return 1024
	}
	return 50
}

func (p profile) noLeaderStatus() int {
	if p.since(7, 0) {
		return 502
	}
	return 503
}

func (p profile) heavyPlans(planFormat string) bool {
	switch {
	case p.since(8, 0):
		return false
	case p.since(7, 0):
		return planFormat == "heavy"
	case p.since(5, 15):
		return planFormat != "light"
	}
	return true
}
