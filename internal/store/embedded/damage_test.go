package embedded

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

const (
	databaseFile = "etcd/member/snap/db"
	logFile      = "etcd/member/wal/0000000000000000-0000000000000000.wal"
)

// usedStore returns the directory of a stopped store with some services.
func usedStore(t *testing.T, services int) string {
	t.Helper()
	dir := t.TempDir()
	s, c := start(t, dir)
	for i := range services {
		must(t, c.Create(t.Context(), service(t, fmt.Sprint("web-", i), valid)))
	}
	must(t, s.Close())
	return dir
}

func rewrite(t *testing.T, path string, change func([]byte) []byte) {
	t.Helper()
	content, err := os.ReadFile(path)
	must(t, err)
	must(t, os.WriteFile(path, change(content), 0o600))
}

func TestDamageEndsTheStartWithItsCauseAndTheWayOut(t *testing.T) {
	cut := func(size int) func([]byte) []byte { return func(b []byte) []byte { return b[:size] } }
	replace := func(old, with string) func([]byte) []byte {
		return func(b []byte) []byte { return bytes.ReplaceAll(b, []byte(old), []byte(with)) }
	}
	whole := usedStore(t, 5)
	for name, tc := range map[string]struct {
		file string
		// change is nil to delete the file.
		change func([]byte) []byte
		want   string
	}{
		"no log":            {logFile, nil, "wal cannot be read: it is missing"},
		"no log folder":     {filepath.Dir(logFile), nil, "wal cannot be read"},
		"empty log":         {logFile, cut(0), "wal cannot be read"},
		"log cut early":     {logFile, cut(100), "wal cannot be read: it is cut"},
		"log cut later":     {logFile, func(b []byte) []byte { return b[:bytes.Index(b, []byte("web-3"))+1] }, "wal cannot be read: it is cut after entry"},
		"changed log":       {logFile, replace("web-1", "web-X"), "wal cannot be read"},
		"no database":       {databaseFile, nil, "db cannot be read"},
		"empty database":    {databaseFile, cut(0), "db cannot be read: it is empty"},
		"cut database":      {databaseFile, cut(5 * os.Getpagesize()), "db cannot be read: it is cut"},
		"zeroed database":   {databaseFile, func(b []byte) []byte { clear(b[2*os.Getpagesize():]); return b }, "db cannot be read"},
		"unreadable object": {databaseFile, replace(`"name":"web-2"`, `"name";"web-2"`), `"pacer.dev/loadbalancerservices/edge/web-2" is damaged`},
		"mistyped object":   {databaseFile, replace(`"name":"web-2"`, `"name":1234567`), `edge/web-2" is damaged`},
		"renamed object":    {databaseFile, replace(`"name":"web-2"`, `"name":"web-9"`), `edge/web-2" is damaged`},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			must(t, os.CopyFS(dir, os.DirFS(whole)))
			if tc.change == nil {
				must(t, os.RemoveAll(filepath.Join(dir, tc.file)))
			} else {
				rewrite(t, filepath.Join(dir, tc.file), tc.change)
			}
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			_, err := Start(ctx, options(dir))
			wantError(t, err, tc.want)
			wantError(t, err, "move it away, start pacer and run pacer restore")
		})
	}
}

func TestATornLastWriteIsNoDamage(t *testing.T) {
	dir := usedStore(t, 2)
	rewrite(t, filepath.Join(dir, logFile), func(b []byte) []byte {
		// Records are padded to eight bytes. This one promises 4,096 and ends after five.
		end := (len(bytes.TrimRight(b, "\x00")) + 7) / 8 * 8
		copy(b[end:], "\x00\x10\x00\x00\x00\x00\x00\x00\x08\x02\x10\x01\x1a")
		return b
	})
	_, c := start(t, dir)
	var services v1alpha1.LoadBalancerServiceList
	must(t, c.List(t.Context(), &services))
	if len(services.Items) != 2 {
		t.Errorf("got %d services, want 2", len(services.Items))
	}
}
