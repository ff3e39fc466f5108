package embedded

import (
	"slices"
	"strings"
	"testing"

	"go.uber.org/zap"
)

func openTestDatabase(t *testing.T) *database {
	t.Helper()
	dir, err := openDataDir(t.TempDir())
	must(t, err)
	db, err := openDatabase(t.Context(), dir, zap.NewNop())
	must(t, err)
	t.Cleanup(func() { must(t, db.close()); must(t, dir.close()) })
	return db
}

func TestEtcdHasNoListener(t *testing.T) {
	if etcd := openTestDatabase(t).etcd; len(etcd.Clients)+len(etcd.Peers) > 0 {
		t.Errorf("etcd listens on %v and %v", etcd.Clients, etcd.Peers)
	}
}

func TestUpgradeWritesOnlyTheChangedCRD(t *testing.T) {
	db := openTestDatabase(t)
	older, err := loadKinds(db.client)
	must(t, err)
	older.wanted[0].Spec.Versions[0].Schema.OpenAPIV3Schema.Description = "older"
	_, err = older.install(t.Context())
	must(t, err)

	current, err := loadKinds(db.client)
	must(t, err)
	for _, want := range [][]string{{current.wanted[0].Name}, nil} {
		written, err := current.install(t.Context())
		must(t, err)
		if !slices.Equal(written, want) {
			t.Errorf("wrote %v, want %v", written, want)
		}
	}
}

func TestSizeLevelsOffAndShrinksAtRest(t *testing.T) {
	db := openTestDatabase(t)
	backend, j := db.etcd.Server.Backend(), compactor{db: db}
	const rounds, perRound = 24, 2 << 20
	value := strings.Repeat("x", perRound/8)
	for range rounds {
		for range 8 {
			_, err := db.client.Put(t.Context(), "key", value)
			must(t, err)
		}
		backend.ForceCommit()
		must(t, j.pass(t.Context()))
	}
	if size := backend.Size(); size > rounds*perRound/2 {
		t.Errorf("%d MiB of changes to one key left %d MiB", rounds*perRound>>20, size>>20)
	}
	for range 3 {
		must(t, j.pass(t.Context()))
	}
	if size := backend.Size(); size > 2*toleratedWaste {
		t.Errorf("at rest the database keeps %d MiB", size>>20)
	}
	found, err := db.client.Get(t.Context(), "key")
	must(t, err)
	if len(found.Kvs) != 1 || string(found.Kvs[0].Value) != value {
		t.Error("the value did not survive")
	}
}

// etcd trims its log every 100 entries, also while it replays them at a start.
func TestRestartsWithALongLog(t *testing.T) {
	dir, err := openDataDir(t.TempDir())
	must(t, err)
	defer func() { must(t, dir.close()) }()
	for start := range 8 {
		db, err := openDatabase(t.Context(), dir, zap.NewNop())
		must(t, err)
		for i := 0; start == 0 && i < 150; i++ {
			_, err := db.client.Put(t.Context(), "key", "value")
			must(t, err)
		}
		found, err := db.client.Get(t.Context(), "key")
		must(t, err)
		if len(found.Kvs) != 1 || found.Kvs[0].Version != 150 {
			t.Errorf("start %d found %v, want the key at version 150", start, found.Kvs)
		}
		must(t, db.close())
	}
}
