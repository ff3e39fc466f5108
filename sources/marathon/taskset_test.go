package marathon

import (
	"strconv"
	"testing"
	"testing/synctest"
	"time"
)

func TestTaskSetForgetsByCountAndByAge(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tasks := newEndings().tasks
		for i := range 2*rememberTasks + 1 {
			tasks.add(strconv.Itoa(i))
		}
		oldestKept := strconv.Itoa(rememberTasks)
		if tasks.has("0") || tasks.has("never added") || !tasks.has(oldestKept) {
			t.Errorf("it has the first: %t, a stranger: %t, the oldest of the latest: %t", tasks.has("0"), tasks.has("never added"), tasks.has(oldestKept))
		}
		if time.Sleep(rememberFor); tasks.has(oldestKept) {
			t.Errorf("it still has a task after %s", rememberFor)
		}
	})
}
