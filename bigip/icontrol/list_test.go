package icontrol

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	bigipsim "github.com/pacer-lb/pacer/hack/sim/bigip"
)

const manyPools = 260

func startWithPools(t *testing.T) (*bigipsim.Device, *Client) {
	t.Helper()
	device, client := start(t, bigipsim.Options{}, new("admin"))
	for i := range manyPools {
		body := fmt.Sprintf(`{"name":"p%03d","partition":"mesos","members":[{"name":"10.1.0.1:80","partition":"mesos"}]}`, i)
		if _, err := device.Admin(http.MethodPost, "ltm/pool", body); err != nil {
			t.Fatal(err)
		}
	}
	return device, client
}

func TestListHalvesAPageThatTimesOutAndRemembersTheSize(t *testing.T) {
	device, client := startWithPools(t)
	device.SetFault(device.SlowReads(time.Microsecond, 60*time.Microsecond))
	for _, wantTimeouts := range []int{2, 0} {
		device.ResetRequests()
		items, err := client.List(t.Context(), Pools, "mesos")
		timeouts := 0
		for _, req := range device.Requests() {
			if req.Fault != bigipsim.NoFault {
				timeouts++
			}
		}
		if err != nil || len(items) != manyPools || timeouts != wantTimeouts {
			t.Errorf("%d items after %d timeouts, error %v", len(items), timeouts, err)
		}
	}
}

func TestListGivesUpOnADeviceThatAlwaysTimesOut(t *testing.T) {
	device, client := startWithPools(t)
	device.SetFault(device.SlowReads(time.Microsecond, 0))
	if items, err := client.List(t.Context(), Pools, "mesos"); err == nil || items != nil {
		t.Errorf("%d items, error %v", len(items), err)
	}
}

func TestADeletionBetweenPagesHidesNothing(t *testing.T) {
	for _, deleted := range []int{1, 30, 200} {
		t.Run(fmt.Sprint(deleted), func(t *testing.T) {
			device, client := startWithPools(t)
			remove := sync.OnceFunc(func() {
				for i := range deleted {
					if _, err := device.Admin(http.MethodDelete, fmt.Sprintf("ltm/pool/~mesos~p%03d", i), ""); err != nil {
						t.Error(err)
					}
				}
			})
			device.SetFault(func(req bigipsim.Request) bigipsim.Fault {
				if strings.Contains(req.Path, "skip=") && !strings.Contains(req.Path, "skip=0") {
					remove()
				}
				return bigipsim.NoFault
			})
			items, err := client.List(t.Context(), Pools, "mesos")
			if err != nil || len(device.Pools()) != manyPools-deleted {
				t.Fatalf("error %v, with %d pools left", err, len(device.Pools()))
			}
			listed := map[string]int{}
			for _, item := range items {
				listed[item.Common().FullPath]++
			}
			for _, pool := range device.Pools() {
				if listed[pool.FullPath] != 1 {
					t.Errorf("%s is listed %d times", pool.FullPath, listed[pool.FullPath])
				}
			}
		})
	}
}

func TestAListingThatNeverAdvancesEnds(t *testing.T) {
	l, same := newListing(func(Object) {}), page{items: []Object{&Pool{Meta: Meta{FullPath: "/mesos/a"}}}, more: true}
	for range maxIdlePages + 2 {
		if l.take(same, expandedPageSize) != nil {
			return
		}
	}
	t.Error("it goes on")
}

func TestPagesOverlapByOneUntilObjectsAreDeleted(t *testing.T) {
	for deletedEachPage, mostRead := range map[int]int{0: 1010, 5: 1400} {
		var device []Object
		for i := range 1000 {
			device = append(device, &Pool{Meta: Meta{FullPath: fmt.Sprint("/mesos/", i)}})
		}
		l, read := newListing(func(Object) {}), 0
		for !l.done {
			start := min(l.skip, len(device))
			end := min(start+expandedPageSize, len(device))
			if err := l.take(page{items: device[start:end], more: end < len(device)}, expandedPageSize); err != nil {
				t.Fatal(err)
			}
			read += end - start
			device = device[deletedEachPage:]
		}
		if len(l.seen) != 1000 || read > mostRead {
			t.Errorf("with %d deleted after each page, found %d by reading %d", deletedEachPage, len(l.seen), read)
		}
	}
}
