package marathon

import (
	"bufio"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"
	"github.com/tmaxmax/go-sse"

	"github.com/pacer-lb/pacer/internal/core/workload"
)

func idleSource(t *testing.T) *Source {
	s := NewSource(clientFor(t, Config{URLs: []string{"http://127.0.0.1:1"}}), nil, SourceOptions{})
	t.Cleanup(s.reads.ShutDown)
	return s
}

func TestEventFraming(t *testing.T) {
	const stream = "\r\n\r\nevent: a\r\ndata: {}\r\n\r\n\r\nevent: b\ndata: [1]\n\nevent: cut\r\ndata: {"
	for _, r := range []io.Reader{strings.NewReader(stream), iotest.OneByteReader(strings.NewReader(stream))} {
		var got []sse.Event
		for e, err := range readEvents(r, 100) {
			noError(t, err)
			got = append(got, e)
		}
		if diff := cmp.Diff([]sse.Event{{Type: "a", Data: "{}"}, {Type: "b", Data: "[1]"}}, got); diff != "" {
			t.Error(diff)
		}
	}
	var last error
	for _, err := range readEvents(strings.NewReader("data: "+strings.Repeat("x", 1<<20)+"\n\n"), 1<<19) {
		last = err
	}
	if !errors.Is(last, bufio.ErrTooLong) {
		t.Errorf("an event past the limit gave %v", last)
	}
}

func TestPublishedEvents(t *testing.T) {
	s := idleSource(t)
	for raw, err := range readEvents(strings.NewReader(publishedSample(t, "events-stream.txt")), maxEventBytes) {
		noError(t, err)
		s.handleEvent(raw)
	}
	if len(s.wanted) != 2 || s.wanted["/foo"].priority != priorityDeath || s.wanted["/test-app"].priority != priorityNormal ||
		!s.TaskEnded("foo.0664256e-6771-11e5-94e1-be5b2935a987") {
		t.Errorf("wanted %v", s.wanted)
	}

	var documented []json.RawMessage
	noError(t, json.Unmarshal([]byte(publishedSample(t, "events-documented.json")), &documented))
	for _, data := range documented {
		var head struct{ EventType string }
		noError(t, json.Unmarshal(data, &head))
		s := idleSource(t)
		s.handleEvent(sse.Event{Type: head.EventType, Data: string(data)})
		_, err := parseEvent(string(data))
		s.mu.Lock()
		acted := len(s.wanted)+len(s.listNow)+len(s.plans.unexplained) > 0
		s.mu.Unlock()
		if err != nil || acted != slices.Contains(eventTypes, head.EventType) {
			t.Errorf("%s: acted %v, %v", head.EventType, acted, err)
		}
	}
}

func FuzzEvents(f *testing.F) {
	for _, seed := range []string{
		"event: status_update_event\r\ndata: {\"appId\":\"a/../b\",\"taskId\":\"b.1\",\"taskStatus\":\"TASK_FAILED\"}\r\n\r\n\r\n",
		"event: instance_changed_event\ndata: {\"runSpecId\":\"/a\",\"instanceId\":\"a.marathon-1\",\"condition\":\"Killed\"}\n\n",
		"event: deployment_info\ndata: {\"plan\":{\"id\":\"d\",\"version\":\"v\",\"steps\":[{\"actions\":[{\"action\":\"StopApplication\",\"app\":\"/a\"}]}]}}\n\n" +
			"event: group_change_success\ndata: {\"version\":\"v\"}\n\nevent: deployment_success\ndata: {\"id\":\"d\"}\n\n",
		"event: api_post_event\ndata: {\"appDefinition\":null}\n\nevent: app_terminated_event\ndata: [\n\n",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, stream string) {
		s := idleSource(t)
		for raw, err := range readEvents(strings.NewReader(stream), 1<<16) {
			if err == nil {
				s.handleEvent(raw)
			}
		}
		for id := range s.wanted {
			_, pathErr := AppPath(id)
			if id != workload.ParseAppID(string(id)) || pathErr == nil && strings.ContainsAny(string(id), "?#%* \n") {
				t.Errorf("would read %q", id)
			}
		}
	})
}
