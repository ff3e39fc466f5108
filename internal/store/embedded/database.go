package embedded

import (
	"context"
	"errors"
	"expvar"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"time"

	bolt "go.etcd.io/bbolt"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/server/v3/embed"
	"go.etcd.io/etcd/server/v3/etcdserver/api/v3client"
	"go.etcd.io/etcd/server/v3/storage/datadir"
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

// database is a single-member etcd with no listener of any kind. Its client calls it directly.
type database struct {
	etcd   *embed.Etcd
	client *clientv3.Client
}

func openDatabase(ctx context.Context, dir *dataDir, log *zap.Logger) (*database, error) {
	fresh := !dir.has(etcdDir) || dir.has(unfinishedMark)
	if fresh {
		if err := errors.Join(dir.write(unfinishedMark, nil), os.RemoveAll(dir.file(etcdDir))); err != nil {
			return nil, err
		}
	}
	etcd, err := startEtcd(etcdConfig(dir.file(etcdDir), log))
	if err != nil {
		return nil, fmt.Errorf("%w; if it is damaged, move it away and pacer rebuilds it from Marathon", err)
	}
	db := &database{etcd: etcd}
	if err = db.elect(ctx); err == nil && fresh {
		err = dir.remove(unfinishedMark)
	}
	if err != nil {
		return nil, errors.Join(err, db.close())
	}
	db.client = v3client.New(etcd.Server)
	return db, nil
}

func etcdConfig(path string, log *zap.Logger) *embed.Config {
	config := embed.NewConfig()
	config.Name, config.Dir = "pacer", path
	config.ZapLoggerBuilder = embed.NewZapLoggerBuilder(log.WithOptions(zap.WrapCore(func(core zapcore.Core) zapcore.Core { return calmCore{core} })))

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

// calmCore drops a false alarm. A new etcd may look for its raft term before the first
// commit has stored it, and succeeds when it looks again.
type calmCore struct{ zapcore.Core }

func (c calmCore) Check(entry zapcore.Entry, checked *zapcore.CheckedEntry) *zapcore.CheckedEntry {
	if entry.Message == "failed to update storage version" && !c.Enabled(zapcore.InfoLevel) {
		return checked
	}
	return c.Core.Check(entry, checked)
}

func startEtcd(config *embed.Config) (etcd *embed.Etcd, err error) {
	// etcd panics on files that it cannot read, and opens this one where no panic can be recovered.
	db, err := bolt.Open(datadir.ToBackendFileName(config.Dir), 0o600, &bolt.Options{ReadOnly: true, Timeout: time.Second})
	if err == nil {
		err = db.Close()
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
	}()
	return embed.StartEtcd(config)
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
	db.etcd.Close()
	return nil
}
