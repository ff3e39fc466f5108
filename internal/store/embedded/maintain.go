package embedded

import (
	"context"
	"fmt"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
)

const (
	// maintainEvery is also the least history kept, for paged lists and watches that reconnect.
	maintainEvery = 5 * time.Second
	// slack is the waste that is not worth any work.
	slack = 4 << 20
)

// janitor keeps the database in proportion to the objects in it. It goes by size and not by
// age or count, as one object may be a thousand times another, and the file is mapped into memory.
type janitor struct {
	db *database
	// seen is the revision at the previous pass.
	seen int64
	// compacted is the revision of the last compaction, and base the bytes in use after it.
	compacted, base int64
	// hot says that it was made during changes, so that base counts history too.
	hot bool
}

func (db *database) maintain(ctx context.Context, log *zap.Logger) {
	j := janitor{db: db, seen: db.etcd.Server.KV().Rev(), compacted: db.etcd.Server.KV().FirstRev()}
	for tick := time.Tick(maintainEvery); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
			if err := j.pass(ctx); err != nil && ctx.Err() == nil {
				log.Error("Store maintenance failed", zap.Error(err))
			}
		}
	}
}

func (j *janitor) pass(ctx context.Context) error {
	server := j.db.etcd.Server
	previous, used := j.seen, server.Backend().SizeInUse()
	j.seen, j.base = server.KV().Rev(), min(j.base, used)
	quiet := j.seen == previous

	if previous > j.compacted && (used > j.base+j.base/2+slack || quiet && j.hot) {
		if _, err := j.db.client.Compact(ctx, previous, clientv3.WithCompactPhysical()); err != nil {
			return fmt.Errorf("compact: %w", err)
		}
		j.compacted, j.base, j.hot = previous, server.Backend().SizeInUse(), !quiet
		return nil
	}
	// Defragmenting stalls writes, and while they go on the free pages are reused anyway.
	if quiet && server.Backend().Size() > 2*used+slack {
		if err := server.Defragment(); err != nil {
			return fmt.Errorf("defragment: %w", err)
		}
	}
	return nil
}
