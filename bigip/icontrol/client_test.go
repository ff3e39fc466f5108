package icontrol

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	bigipsim "github.com/pacer-lb/pacer/hack/sim/bigip"
)

func start(t *testing.T, opts bigipsim.Options, password *string) (*bigipsim.Device, *Client) {
	t.Helper()
	t.Parallel()
	opts.Partitions, opts.NoTraffic = []string{"mesos"}, true
	device, err := bigipsim.Start(opts)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(device.Close)
	return device, New(Config{
		Host: strings.TrimPrefix(device.URL(), "https://"), Username: "admin", LoginProvider: "tmos", Timeout: time.Minute,
		Password: func() (string, error) { return *password, nil }, TLS: device.Client().Transport.(*http.Transport).TLSClientConfig,
	})
}

func TestAnExpiredTokenCostsOneLoginHoweverManyCallersNotice(t *testing.T) {
	device, client := start(t, bigipsim.Options{TokenLimit: 2}, new("admin"))
	for round := 1; round <= 5; round++ {
		var callers sync.WaitGroup
		for range 8 {
			callers.Go(func() {
				if _, err := client.List(t.Context(), Pools, "mesos"); err != nil {
					t.Error(err)
				}
			})
		}
		callers.Wait()
		if logins := len(device.Requests(bigipsim.ClassLogin)); logins != round {
			t.Fatalf("%d logins after %d expiries", logins, round-1)
		}
		device.ExpireTokens()
	}
}

func TestATokenIsRenewedEarlyAndReleased(t *testing.T) {
	device, client := start(t, bigipsim.Options{}, new("admin"))
	s := &client.session
	use := func(wantLive int) string {
		t.Helper()
		if _, err := client.Partition(t.Context(), "mesos"); err != nil || device.LiveTokens() != wantLive {
			t.Fatalf("error %v with %d live tokens, want %d", err, device.LiveTokens(), wantLive)
		}
		return s.current.text
	}
	first := use(1)
	if !s.current.renewAt.Before(s.current.expires) {
		t.Fatal("the token would be used until it expires")
	}
	s.current.renewAt = time.Now()
	if use(2) != first {
		t.Fatal("a young token took the place of one that works")
	}
	s.next.made = time.Now().Add(-tokenActivation)
	if use(1) == first {
		t.Fatal("the new token was not taken up")
	}
	s.current.renewAt = time.Now()
	use(2)
	if err := client.Logout(t.Context()); err != nil || device.LiveTokens() != 0 || len(device.Requests(bigipsim.ClassLogin)) != 3 {
		t.Errorf("error %v, %d live tokens, %d logins", err, device.LiveTokens(), len(device.Requests(bigipsim.ClassLogin)))
	}
}

func TestAYoungTokenIsWaitedForAndNotReplaced(t *testing.T) {
	device, client := start(t, bigipsim.Options{TokenDelay: time.Second}, new("admin"))
	_, err := client.Do(t.Context(), Write{Method: http.MethodPost, Kind: Pools, Body: &Pool{Meta: Meta{Name: "p", Partition: "mesos"}}})
	if logins := len(device.Requests(bigipsim.ClassLogin)); err != nil || logins != 1 {
		t.Fatalf("error %v after %d logins", err, logins)
	}
	if err := client.Logout(t.Context()); err != nil || device.LiveTokens() != 0 {
		t.Errorf("error %v with %d live tokens", err, device.LiveTokens())
	}
}

func TestAWrongPasswordIsNotRepeatedButANewOneIsTriedAtOnce(t *testing.T) {
	password := "hunter2"
	device, client := start(t, bigipsim.Options{}, &password)
	for range 3 {
		if _, err := client.Partition(t.Context(), "mesos"); !errors.Is(err, ErrLoginRefused) || strings.Contains(err.Error(), password) {
			t.Fatalf("got %v", err)
		}
		client.session.retryAt = time.Now().Add(time.Hour)
	}
	password = "admin"
	if _, err := client.Partition(t.Context(), "mesos"); err != nil || len(device.Requests(bigipsim.ClassLogin)) != 2 {
		t.Errorf("error %v after %d logins", err, len(device.Requests(bigipsim.ClassLogin)))
	}
}

func TestAWriteThatMayHaveLandedIsNotRepeated(t *testing.T) {
	device, client := start(t, bigipsim.Options{}, new("admin"))
	for i, fault := range []bigipsim.Fault{
		bigipsim.FaultLoseReply, bigipsim.FaultTimeoutApplied, bigipsim.FaultJavaTimeout, bigipsim.FaultNotRegistered,
		bigipsim.FaultRemoteSender, bigipsim.FaultRemoteSenderUnapplied,
	} {
		device.SetFault(func(req bigipsim.Request) bigipsim.Fault {
			if req.IsWrite() {
				return fault
			}
			return bigipsim.NoFault
		})
		_, err := client.Do(t.Context(), Write{Method: http.MethodPost, Kind: Pools, Body: &Pool{Meta: Meta{Name: fmt.Sprint("p", i), Partition: "mesos"}}})
		if err == nil || Refused(err) || len(device.Writes()) != i+1 {
			t.Errorf("%s: error %v, refused %t, %d writes", fault, err, Refused(err), len(device.Writes()))
		}
	}
}

func TestAReplyThatIsNoCollectionIsNotAnEmptyOne(t *testing.T) {
	for _, body := range []string{"", "{}", "[]", "<html>", `{"kind":"x","items":[{"name":"a"}`} {
		if err := new(page).decode(strings.NewReader(body), Pools); err == nil {
			t.Errorf("%q was accepted", body)
		}
	}
}
