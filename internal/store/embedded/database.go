package embedded

import (
	"context"
	"errors"
	"expvar"
	"fmt"
	"net/url"
	"os"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/server/v3/embed"
	"go.etcd.io/etcd/server/v3/etcdserver/api/v3client"
	"go.etcd.io/etcd/server/v3/storage/wal"
	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
)

const (
	etcdDir = "etcd"
	// unfinishedMark exists while etcd is first being set up, before it holds anything. Killed at
	// that point, etcd may be left with a log that names no member, and would never start again.
	unfinishedMark = "etcd.unfinished"
)

func init() {
	// etcd keeps several segments and allocates each in full; its own size is 64 MB.
	wal.SegmentSizeBytes = 8 << 20
}

// startLimit bounds a start that waits for something that will never come.
const startLimit = time.Minute

// database is a single-member etcd with no listener of any kind. Its client calls it directly.
type database struct {
	etcd   *embed.Etcd
	client *clientv3.Client
	// broken ends when etcd gives up, with its reason as the cause. It can then no longer be closed.
	broken context.Context
}

func openDatabase(ctx context.Context, dir *dataDir, log *zap.Logger) (*database, error) {
	fresh := !dir.has(etcdDir) || dir.has(unfinishedMark)
	if fresh {
		if err := errors.Join(dir.write(unfinishedMark, nil), os.RemoveAll(dir.file(etcdDir))); err != nil {
			return nil, err
		}
	} else if err := checkFiles(dir.file(etcdDir)); err != nil {
		return nil, withRecoveryAdvice(dir, err)
	}
	db, err := startDatabase(ctx, dir.file(etcdDir), log)
	switch {
	case err != nil && (fresh || ctx.Err() != nil):
		return nil, err
	case err != nil:
		return nil, withRecoveryAdvice(dir, err)
	case !fresh:
		return db, nil
	}
	if err := dir.remove(unfinishedMark); err != nil {
		return nil, errors.Join(err, db.close())
	}
	return db, nil
}

// startDatabase leaves behind an etcd that has given up or hangs, as the process is about to end.
func startDatabase(ctx context.Context, path string, log *zap.Logger) (*database, error) {
	broken, giveUp := context.WithCancelCause(context.Background())
	log = log.WithOptions(zap.WithPanicHook(fatalHook(giveUp)), zap.WithFatalHook(fatalHook(giveUp)))
	db := &database{broken: broken}
	started := make(chan error, 1)
	go func() { started <- catchPanic(func() error { return db.start(ctx, etcdConfig(path, log)) }) }()
	select {
	case err := <-started:
		return db, err
	case <-broken.Done():
		return nil, context.Cause(broken)
	case <-time.After(startLimit):
		return nil, fmt.Errorf("etcd did not start within %s", startLimit)
	}
}

func (db *database) start(ctx context.Context, config *embed.Config) (err error) {
	if db.etcd, err = embed.StartEtcd(config); err != nil {
		return err
	}
	if err = db.elect(ctx); err == nil {
		db.client = v3client.New(db.etcd.Server)
		err = db.checkObjects(ctx)
	}
	if err != nil {
		return errors.Join(err, db.close())
	}
	return nil
}

// fatalHook is told why etcd gives up, which it does by logging a panic or a fatal error in any of its goroutines.
type fatalHook func(error)

// OnWrite never returns, since the caller counts on that.
func (tell fatalHook) OnWrite(entry *zapcore.CheckedEntry, fields []zapcore.Field) {
	cause := fmt.Errorf("etcd gave up: %s", entry.Message)
	for _, field := range fields {
		if err, ok := field.Interface.(error); ok {
			cause = fmt.Errorf("%w: %w", cause, err)
		}
	}
	tell(cause)
	select {}
}

func etcdConfig(path string, log *zap.Logger) *embed.Config {
	config := embed.NewConfig()
	config.Name, config.Dir = "pacer", path
	filter := zap.WrapCore(func(core zapcore.Core) zapcore.Core { return falseAlarmFilter{core} })
	config.ZapLoggerBuilder = embed.NewZapLoggerBuilder(log.WithOptions(filter))

	// A member must have a peer URL. Nothing listens on this one or dials it.
	config.AdvertisePeerUrls = []url.URL{{Scheme: "unix", Host: "pacer:0"}}
	config.InitialCluster = config.InitialClusterFromName(config.Name)
	config.ListenPeerUrls, config.ListenClientUrls, config.AdvertiseClientUrls = nil, nil, nil
	config.TickMs, config.ElectionMs = 500, 2500

	// No follower will ever need to catch up, so keep little of the log, in memory or on disk.
	config.SnapshotCount, config.SnapshotCatchUpEntries = 250, 10
	config.MaxSnapFiles, config.MaxWalFiles = 2, 2
	// Above the API's limit on a request, so that the API is the one to refuse, and in plain words.
	config.MaxRequestBytes = 8 << 20
	return config
}

// falseAlarmFilter drops a false alarm. A new etcd may look for its raft term before the first
// commit has stored it, and succeeds when it looks again.
type falseAlarmFilter struct{ zapcore.Core }

func (c falseAlarmFilter) Check(entry zapcore.Entry, checked *zapcore.CheckedEntry) *zapcore.CheckedEntry {
	if entry.Message == "failed to update storage version" && !c.Enabled(zapcore.InfoLevel) {
		return checked
	}
	return c.Core.Check(entry, checked)
}

// elect waits until etcd serves. The only member is told to campaign at once, which saves the
// election timeout without the idle cost of a fast clock.
func (db *database) elect(ctx context.Context) error {
	server := db.etcd.Server
	self := uint64(server.MemberID())
	for tick := time.Tick(2 * time.Millisecond); ; {
		select {
		case <-server.ReadyNotify():
			return nil
		case <-server.StopNotify():
			return errors.New("etcd stopped while starting")
		case <-ctx.Done():
			return ctx.Err()
		case <-tick:
			if !replayed() {
				continue
			}
			// Raft ignores this once it is leading.
			if err := server.Process(ctx, &raftpb.Message{Type: raftpb.MsgTimeoutNow.Enum(), From: &self, To: &self}); err != nil {
				return err
			}
		}
	}
}

// replayed reports whether raft knows its whole log to be applied. etcd trims the log a moment
// before it tells raft so, and a campaign in between panics. Only expvar shows raft's own view.
func replayed() bool {
	status := expvar.Get("raft.status").(expvar.Func).Value().(raft.Status)
	return status.Applied >= status.GetCommit()
}

func (db *database) close() error {
	if db.client != nil {
		_ = db.client.Close() // With no connection, it only ever reports its own cancellation.
	}
	if db.broken.Err() == nil {
		db.etcd.Close()
	}
	return nil
}
