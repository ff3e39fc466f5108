package journal

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

var night = time.Date(2026, 3, 1, 3, 10, 0, 0, time.UTC)

type service = v1alpha1.LoadBalancerService

func member(i int) v1alpha1.Member {
	return v1alpha1.Member{Address: fmt.Sprintf("10.0.%d.%d", i/200, i%200), Port: 80, TaskID: fmt.Sprint("task-", i)}
}

func web() *service {
	return &service{ObjectMeta: metav1.ObjectMeta{Name: "web"}, Spec: serviceSpec{
		Source:     &v1alpha1.Source{Group: "/shop/web"},
		Generated:  &v1alpha1.Settings{Name: "web", Listener: &v1alpha1.Listener{Address: "10.1.0.1", Port: 80}},
		MemberSets: []v1alpha1.MemberSet{{Name: "/shop/web", Members: []v1alpha1.Member{member(1), member(2)}}},
		Drain:      []v1alpha1.Drain{{Token: "a", TaskID: "task-2"}},
	}}
}

func told(lines []Line) (all []string) {
	for _, line := range lines {
		e, _ := line.entry()
		all = append(all, strings.TrimRight(strings.Join([]string{string(e.Kind), e.Who, e.What, e.Why}, "|"), "|"))
	}
	return all
}

func TestWhatASpecChangeSays(t *testing.T) {
	ann := Author{Name: "ann@desk"}
	drain := func(s *serviceSpec) {
		s.Drain = append(s.Drain, v1alpha1.Drain{Token: "b", TaskID: "task-1", RequestedBy: "rollout/web", Reason: "old\tversion\n\x1b[2J"})
	}
	for name, c := range map[string]struct {
		by     Author
		change func(*serviceSpec)
		want   []string
	}{
		"nothing of note": {Marathon, func(s *serviceSpec) { s.Sample = &v1alpha1.Sample{}; slices.Reverse(s.MemberSets[0].Members) }, nil},
		"a drained task is replaced": {Marathon, func(s *serviceSpec) { s.MemberSets[0].Members[1], s.Drain = member(3), nil },
			[]string{"members|Marathon|added 10.0.0.3:80; removed 10.0.0.2:80|found in a listing"}},
		"a health check": {Marathon, func(s *serviceSpec) { s.MemberSets[0].Members[0].Unhealthy = true },
			[]string{"health|Marathon|health check fails for 10.0.0.1:80"}},
		"a port": {Marathon, func(s *serviceSpec) { s.Generated.Listener.Port = 81 },
			[]string{"settings|Marathon|listener.port 80 → 81|the app's definition changed"}},
		"secrets": {ann, func(s *serviceSpec) {
			s.Generated.HAProxy = &v1alpha1.HAProxySettings{Auth: &v1alpha1.BasicAuth{Realm: "r", User: "u", PasswordHash: "$6$secret"}}
			s.Generated.BigIP = &v1alpha1.BigIPSettings{IApp: &v1alpha1.IApp{Variables: map[string]string{"secret": "secret"}}}
			s.Generated.Monitors = []v1alpha1.Monitor{{Path: "/up?key=secret"}}
		}, []string{"settings|ann@desk|bigip.iapp set; haproxy.auth set; " +
			"monitors gained {intervalSeconds=0 path=/up?… timeoutSeconds=0 type=unset}"}},
		"a rollout's drain":     {Loop("pacer-rollout"), drain, []string{`drain|rollout/web|draining 10.0.0.1:80|old\tversion\n\x1b[2J`}},
		"a person's false name": {ann, drain, []string{`drain|ann@desk|draining 10.0.0.1:80|old\tversion\n\x1b[2J`}},
		"a drain ends":          {ann, func(s *serviceSpec) { s.Drain = nil }, []string{"drain|ann@desk|no longer draining 10.0.0.2:80"}},
		"a share":               {ann, func(s *serviceSpec) { s.MemberSets[0].Weight = new(int32(10)) }, []string{"traffic|ann@desk|/shop/web gets 10%"}},
		"paused and off": {ann, func(s *serviceSpec) { s.Paused, s.Switch = true, &v1alpha1.Switch{State: "Disabled", Reason: "fraud"} },
			[]string{"pause|ann@desk|paused", "drain|ann@desk|disabled the service|fraud"}},
		"retired": {Marathon, func(s *serviceSpec) { s.State = v1alpha1.StateAbsent },
			[]string{"removed|Marathon|retired, to be taken off the devices|no app asks for it any more"}},
	} {
		after := web()
		c.change(&after.Spec)
		if diff := cmp.Diff(c.want, told(SpecChanges(web(), after, c.by, night))); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestARolloutsEntriesHoldNoDefinition(t *testing.T) {
	before := &v1alpha1.Rollout{Spec: v1alpha1.RolloutSpec{App: runtime.RawExtension{Raw: []byte(`{"id":"/a","env":{"K":"old"}}`)}}}
	after := before.DeepCopy()
	after.Spec.App.Raw, after.Spec.Instances = []byte(`{"id":"/a","env":{"K":"secret"}}`), new(int32(3))
	after.Spec.Drain.PreKill = &v1alpha1.HTTPCall{URL: "https://hooks.example.com/secret"}
	want := []string{"rollout|token:ci|gave a new definition", "settings|token:ci|drain.preKill set; instances unset → 3"}
	if diff := cmp.Diff(want, told(SpecChanges(before, after, Author{Name: "token:ci"}, night))); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestADevicesHoldAndDriftReachOnlyThoseWhoSeeTheService(t *testing.T) {
	before := &v1alpha1.LoadBalancer{ObjectMeta: metav1.ObjectMeta{Name: "lb"}}
	after := before.DeepCopy()
	after.Status.Holds = []v1alpha1.Hold{{Source: v1alpha1.HoldMarathon, ID: "a", Services: 9, Members: 1, Examples: []string{"other"}}}
	after.Status.Drift = []v1alpha1.Drift{{Object: "pool web", Service: "web"}, {Object: "pool other", Service: "other"}}
	after.Status.Changes = Append("", StatusChanges(before, after, night))
	if again := StatusChanges(after, after, night); again != nil {
		t.Errorf("no change gave %q", again)
	}
	book := NewBook([]metav1.Object{web(), after}, nil)
	var got []string
	for _, entry := range book.Report(book.All(), time.Time{}).Entries {
		got = append(got, entry.Name+": "+entry.What)
	}
	want := []string{"lb: holding the removal of 9 services and 1 member", "web: something else changed pool web"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func lineAt(second int, kind Kind) Line {
	return Entry{Time: night.Add(time.Duration(second) * time.Second), Kind: kind, What: strings.Repeat("x", 100)}.line()
}

func TestAnObjectStaysSmallAndAGapIsTold(t *testing.T) {
	svc, record := web(), RecordOf(web())
	recent := ""
	for i := range 50 {
		recent = Append(recent, []Line{lineAt(i, Members)})
		Merge(&record, With(record, lineAt(i, Members)))
	}
	if len(recent) > RecentLimit+50 {
		t.Errorf("the object carries %d bytes", len(recent))
	}
	svc.Annotations = map[string]string{v1alpha1.ChangesAnnotation: recent}
	read := func(since time.Time, records ...v1alpha1.ChangeRecord) Report {
		book := NewBook([]metav1.Object{svc}, []v1alpha1.ChangeArchive{{Records: records}})
		return book.Report(book.Find("shop"), since)
	}
	if whole := read(night, record); len(whole.Entries) != 50 || whole.Notes != nil {
		t.Errorf("with the archive: %d entries and %q", len(whole.Entries), whole.Notes)
	}
	if notes := read(night).Notes; len(notes) != 1 || !strings.Contains(notes[0], "up to 2026-03-01T03:10:38.000Z are missing") {
		t.Errorf("without the archive: %q", notes)
	}
	if late := read(night.Add(45 * time.Second)); len(late.Entries) != 5 || late.Notes != nil {
		t.Errorf("after the gap: %+v", late)
	}
}

func TestNoisePushesOutOnlyItself(t *testing.T) {
	recordOf := func(name, app string, first, count int, kind Kind) v1alpha1.ChangeRecord {
		var lines []Line
		for i := range count {
			lines = append(lines, lineAt(first+i, kind))
		}
		return With(v1alpha1.ChangeRecord{ChangeSubject: Subject{Object: OfService, Name: name, App: app}}, lines...)
	}
	quiet := recordOf("quiet", "/quiet", 0, 40, Members)
	for name, noise := range map[string]func(round int) v1alpha1.ChangeRecord{
		"a few noisy apps": func(i int) v1alpha1.ChangeRecord {
			return recordOf(fmt.Sprint("n", i%6), fmt.Sprint("/n", i%6), i*99, 99, Members)
		},
		"an app with many ports": func(i int) v1alpha1.ChangeRecord { return recordOf(fmt.Sprint("n", i), "/n0", i*99, 20, Members) },
	} {
		part := &v1alpha1.ChangeArchive{}
		Add(part, []v1alpha1.ChangeRecord{quiet, recordOf("n0", "/n0", 0, 1, Settings)})
		for round := range 150 {
			Add(part, []v1alpha1.ChangeRecord{noise(round + 1)})
		}
		if text, _ := json.Marshal(part); len(text) > PartLimit*11/10 {
			t.Errorf("%s: the part has %d bytes", name, len(text))
		}
		if diff := cmp.Diff(quiet, part.Records[0]); diff != "" {
			t.Errorf("%s: the quiet app (-want +got):\n%s", name, diff)
		}
		book := NewBook(nil, []v1alpha1.ChangeArchive{*part})
		if report := book.Report(book.Find("/n0"), time.Time{}); report.Entries[0].Kind != Settings || len(report.Notes) == 0 {
			t.Errorf("%s: the noisy app begins with %+v, and has the notes %q", name, report.Entries[0], report.Notes)
		}
	}

	part := &v1alpha1.ChangeArchive{}
	for i := range 400 {
		Add(part, []v1alpha1.ChangeRecord{recordOf(fmt.Sprint("job", i), fmt.Sprint("/job", i), i*5, 5, Members)})
	}
	if first, last := part.Records[0], part.Records[len(part.Records)-1]; part.CutAt == nil || first.Name == "job0" || last.Name != "job399" {
		t.Errorf("of many small apps, %s to %s are left, cut at %v", first.Name, last.Name, part.CutAt)
	}
}

func BenchmarkOneTaskReplaced(b *testing.B) {
	for _, size := range []int{5, 5000} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			before := web()
			before.Spec.MemberSets[0].Members = nil
			for i := range size {
				before.Spec.MemberSets[0].Members = append(before.Spec.MemberSets[0].Members, member(i))
			}
			after, recent := before.DeepCopy(), ""
			after.Spec.MemberSets[0].Members[2].Port++
			for b.Loop() {
				recent = Append(recent, SpecChanges(before, after, Marathon, night))
			}
		})
	}
}
