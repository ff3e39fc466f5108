package marathonsim

import (
	"cmp"
	"net/http"
	"strconv"
	"strings"
)

// StatusVariable in an app's env gives the status that its tasks answer with, such as 500. They still pass their
// health checks, as a version does whose fault only real requests meet.
const StatusVariable = "SIM_STATUS"

// answers says which status a task gives for a path.
type answers struct {
	status  int
	checked map[string]bool
}

func (s *spec) answers() answers {
	text, _ := s.Env[StatusVariable].(string)
	status, _ := strconv.Atoi(text)
	a := answers{status: status, checked: map[string]bool{}}
	for _, check := range s.HealthChecks {
		path, _, _ := strings.Cut(check.Path, "?")
		a.checked[cmp.Or(path, "/")] = true
	}
	return a
}

func (a answers) statusOf(path string) int {
	if a.status < 200 || a.status > 599 || a.checked[path] {
		return http.StatusOK
	}
	return a.status
}
