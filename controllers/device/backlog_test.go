package device

import "testing"

// Workers take a new app's first services as fast as they come, so the queue alone shows no crowd.
func TestServicesThatWorkersHaveCountTowardsACrowd(t *testing.T) {
	b := newBacklog()
	expect := func(name string, want int) {
		t.Helper()
		b.setGroup(name, "/ports")
		if got := b.add(name, priorityChange, false); got != want {
			t.Errorf("%s has the priority %d, want %d", name, got, want)
		}
	}
	for _, name := range []string{"first", "second"} {
		expect(name, priorityChange)
		b.begin(name)
	}
	expect("second", priorityChange) // It has yielded, and counts once.
	expect("third", priorityCrowdChange)

	b.end("first")
	b.end("second")
	expect("fourth", priorityCrowdChange)
	for _, name := range []string{"second", "third", "fourth"} {
		b.begin(name)
		b.end(name)
	}
	if len(b.inGroup)+len(b.counted) > 0 {
		t.Errorf("%v are still counted", b.counted)
	}
	expect("fifth", priorityChange)
}
