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
	// toleratedWaste is the waste that is not worth any work.
	toleratedWaste = 4 << 20
	// cheapToCopy is the size in use up to which a defragmentation takes little memory.
	cheapToCopy = 16 << 20
)

// compactor keeps the database in proportion to the objects in it. It goes by size and not by
// age or count, as one object may be a thousand times another, and the file is mapped into memory.
type compactor struct {
	db *database
	// seen is the revision at the previous pass.
	seen int64
	// compacted is the revision of the last compaction, and base the bytes in use after it.
	compacted, base int64
	// duringChanges says that it was made during changes, so that base counts history too.
	duringChanges bool
}

func (db *database) maintain(ctx context.Context, log *zap.Logger) {
	c := compactor{db: db, seen: db.etcd.Server.KV().Rev(), compacted: db.etcd.Server.KV().FirstRev()}
	for tick := time.Tick(maintainEvery); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
			if err := c.pass(ctx); err != nil && ctx.Err() == nil {
				log.Error("Store maintenance failed", zap.Error(err))
			}
		}
	}
}

func (c *compactor) pass(ctx context.Context) error {
	server := c.db.etcd.Server
	previous, used := c.seen, server.Backend().SizeInUse()
	c.seen = server.KV().Rev()
	c.base = min(c.base, used)
	quiet := c.seen == previous

	if previous > c.compacted && (used > c.base+c.base/2+toleratedWaste || quiet && c.duringChanges) {
		if _, err := c.db.client.Compact(ctx, previous, clientv3.WithCompactPhysical()); err != nil {
			return fmt.Errorf("compact: %w", err)
		}
		c.compacted, c.base = previous, server.Backend().SizeInUse()
		c.duringChanges = !quiet
		return nil
	}
	// Defragmenting stalls writes, and while they go on the free pages are reused anyway.
	if quiet && worthDefragmenting(server.Backend().Size(), used) {
		if err := server.Defragment(); err != nil {
			return fmt.Errorf("defragment: %w", err)
		}
	}
	return nil
}

// worthDefragmenting is reluctant about a large store, as etcd builds the copy in memory, at several times its size.
// The room that a first sync leaves is reused by later changes, so only an estate that has shrunk is worth that.
func worthDefragmenting(size, used int64) bool {
	if used > cheapToCopy {
		return size > 5*used
	}
	return size > 2*used+toleratedWaste
}
