package zookeeper_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/go-zookeeper/zk"

	"github.com/pacer-lb/pacer/hack/harness"
	"github.com/pacer-lb/pacer/sources/zookeeper"
)

// follower sees a reading only when it is told of a change, as a Rollout does.
type follower struct {
	*zookeeper.Source
	told   sync.Map
	health atomic.Pointer[error]
}

func start(t *testing.T, servers string) *follower {
	t.Helper()
	ensemble, err := zookeeper.ParseEnsemble(servers)
	harness.Must(t, err)
	f := &follower{}
	f.Source = zookeeper.New(zookeeper.Options{
		Ensemble: ensemble, Changed: func(name string) { f.told.Store(name, true) }, Report: func(err error) { f.health.Store(&err) },
	})
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { _ = f.Start(ctx) })
	t.Cleanup(func() { cancel(); running.Wait() })
	return f
}

func (f *follower) sees(t *testing.T, node string, want zookeeper.Reading) {
	t.Helper()
	got := f.Follow("web", node)
	harness.Eventually(t, "a reading of "+node, func() error {
		if _, told := f.told.LoadAndDelete("web"); told {
			got = f.Follow("web", node)
		}
		if got.State == zookeeper.Missing && want.State == zookeeper.Unknown {
			return harness.Final(errors.New("a node that cannot be read is called missing"))
		}
		if got.State != want.State || got.Count != want.Count || !strings.Contains(got.Problem, want.Problem) {
			return fmt.Errorf("it is %+v, want %+v", got, want)
		}
		return nil
	})
}

func (f *follower) reports(t *testing.T, want string) {
	t.Helper()
	harness.Eventually(t, "a report", func() error {
		if err := f.health.Load(); err == nil {
			return errors.New("there is none")
		} else if got := fmt.Sprint(*err); !strings.Contains(got, want) {
			return fmt.Errorf("it is %q, want %q", got, want)
		}
		return nil
	})
}

func found(count int32) zookeeper.Reading {
	return zookeeper.Reading{State: zookeeper.Found, Count: count}
}

// unless allows for a write that is repeated because its answer was lost.
func unless(done, err error) error {
	if errors.Is(err, done) {
		return nil
	}
	return err
}

// link is a network that can go silent, with neither end of a connection told.
type link struct {
	net.Listener
	cut atomic.Bool
}

type lossy struct {
	io.Writer
	cut *atomic.Bool
}

func (w lossy) Write(data []byte) (int, error) {
	if w.cut.Load() {
		return len(data), nil
	}
	return w.Writer.Write(data)
}

func newLink(t *testing.T, to string) *link {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	harness.Must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	l := &link{Listener: listener}
	carry := func(to, from net.Conn) {
		if _, _ = io.Copy(lossy{to, &l.cut}, from); !l.cut.Load() {
			_ = to.Close()
		}
	}
	go func() {
		for {
			near, err := l.Accept()
			if err != nil {
				return
			}
			if l.cut.Load() {
				_ = near.Close()
			} else if far, err := net.Dial("tcp", to); err == nil {
				go carry(near, far)
				go carry(far, near)
			}
		}
	}()
	return l
}

// watchers waits until the server has that many sessions watching a node, and returns them.
// On a slow machine a session may expire and be replaced at any time.
func watchers(t *testing.T, z *harness.ZooKeeper, node string, want int) (sessions []string) {
	t.Helper()
	harness.Eventually(t, "the watches on "+node, func() error {
		answer, err := z.Ask("wchp")
		sessions = nil
		if match := regexp.MustCompile(`(?m)^` + node + `\n((\t.*\n)*)`).FindStringSubmatch(answer); match != nil {
			sessions = strings.Fields(match[1])
		}
		if err == nil && len(sessions) != want {
			return fmt.Errorf("they are %v, want %d", sessions, want)
		}
		return err
	})
	return sessions
}

func TestAgainstARealServer(t *testing.T) {
	z := harness.StartZooKeeper(t)
	server := z.Address.String()

	t.Run("a node is created, changed, spoiled and deleted", func(t *testing.T) {
		const node = "/autoscaling/shop/main/instances"
		f := start(t, server)
		f.sees(t, node, zookeeper.Reading{State: zookeeper.Missing})
		z.Set(t, node, "")
		f.sees(t, node, zookeeper.Reading{State: zookeeper.Invalid, Problem: "is empty"})
		z.Set(t, node, "7")
		f.sees(t, node, found(7))
		z.Set(t, node, strings.Repeat("x", 500_000))
		f.sees(t, node, zookeeper.Reading{State: zookeeper.Invalid, Problem: `holds "` + strings.Repeat("x", 40) + `", which`})
		for count := range 20 {
			z.Set(t, node, fmt.Sprint(count))
		}
		f.sees(t, node, found(19))
		z.Do(t, func(conn *zk.Conn) error { return unless(zk.ErrNoNode, conn.Delete(node, -1)) })
		f.sees(t, node, zookeeper.Reading{State: zookeeper.Missing})
		z.Set(t, node, "3")
		f.sees(t, node, found(3))
		f.reports(t, "<nil>")
	})

	t.Run("only followed nodes are watched, once each", func(t *testing.T) {
		const node, sibling, other = "/autoscaling/a/b/instances", "/autoscaling/a/b/cpu_last_time", "/autoscaling/a/c/instances"
		z.Set(t, node, "1")
		z.Set(t, other, "8")
		f := start(t, server)
		f.Follow("twin", node)
		f.sees(t, node, found(1))
		z.Set(t, sibling, "5")
		z.Set(t, node, "2")
		f.sees(t, node, found(2))
		if _, told := f.told.Load("twin"); !told {
			t.Error("the twin was not told")
		}
		watchers(t, z, node, 1)
		watchers(t, z, sibling, 0)
		watchers(t, z, other, 0)
		f.Unfollow("twin")
		f.sees(t, other, found(8))
		z.Set(t, node, "3")
		z.Set(t, other, "9")
		f.sees(t, other, found(9))
		watchers(t, z, node, 0)
	})

	t.Run("a chroot must exist", func(t *testing.T) {
		f := start(t, server+"/paasta/prod")
		f.sees(t, "/n", zookeeper.Reading{State: zookeeper.Unknown, Problem: "chroot /paasta/prod does not exist"})
		f.reports(t, "the chroot does not exist")
		for _, count := range []int32{4, 5} {
			z.Set(t, "/paasta/prod/n", fmt.Sprint(count))
			f.sees(t, "/n", found(count))
		}
	})

	t.Run("a forbidden node is unknown", func(t *testing.T) {
		z.Do(t, func(conn *zk.Conn) error {
			_, err := conn.Create("/private", []byte("1"), 0, zk.WorldACL(zk.PermWrite))
			return unless(zk.ErrNodeExists, err)
		})
		start(t, server).sees(t, "/private", zookeeper.Reading{State: zookeeper.Unknown, Problem: "ACL"})
	})

	t.Run("dead servers of the ensemble are passed over", func(t *testing.T) {
		z.Set(t, "/ensemble", "2")
		f := start(t, fmt.Sprintf("%s,%s,%s", harness.Address(t), server, harness.Address(t)))
		f.sees(t, "/ensemble", found(2))
	})

	t.Run("the session expires", func(t *testing.T) {
		z.Set(t, "/expiry", "2")
		network := newLink(t, server)
		f := start(t, network.Addr().String())
		f.sees(t, "/expiry", found(2))
		var session string
		listed := func() bool {
			sessions, err := z.Ask("dump")
			return err != nil || strings.Contains(sessions, session)
		}
		harness.Eventually(t, "the server to list the session", func() error {
			if session = watchers(t, z, "/expiry", 1)[0]; !listed() {
				return fmt.Errorf("it lacks %s", session)
			}
			return nil
		})
		network.cut.Store(true)
		harness.Eventually(t, "the server to expire the session", func() error {
			if listed() {
				return fmt.Errorf("it still has %s", session)
			}
			return nil
		})
		z.Set(t, "/expiry", "3")
		network.cut.Store(false)
		f.sees(t, "/expiry", found(3))
		z.Set(t, "/expiry", "4")
		f.sees(t, "/expiry", found(4))
	})

	t.Run("the server restarts", func(t *testing.T) {
		z.Set(t, "/restart", "2")
		before := start(t, server)
		before.sees(t, "/restart", found(2))
		z.Kill()
		both := []*follower{before, start(t, server)}
		for _, f := range both {
			f.sees(t, "/restart", zookeeper.Reading{State: zookeeper.Unknown, Problem: "ZooKeeper is away"})
			f.reports(t, "ZooKeeper at "+server)
		}
		z.Start(t)
		for _, count := range []int32{5, 6} {
			z.Set(t, "/restart", fmt.Sprint(count))
			for _, f := range both {
				f.sees(t, "/restart", found(count))
				f.reports(t, "<nil>")
			}
		}
	})
}
