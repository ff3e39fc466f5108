package embedded

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path"
	"runtime/debug"
	"strings"
	"time"

	bolt "go.etcd.io/bbolt"
	"go.etcd.io/etcd/api/v3/mvccpb"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/server/v3/storage/datadir"
	"go.etcd.io/etcd/server/v3/storage/schema"
	"go.etcd.io/etcd/server/v3/storage/wal"
	"go.uber.org/zap"
	"google.golang.org/protobuf/proto"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

// withRecoveryAdvice adds what to do about a store that cannot be read.
func withRecoveryAdvice(dir *dataDir, cause error) error {
	if errors.Is(cause, os.ErrPermission) {
		return fmt.Errorf("%w; run pacer as the user that owns the directory", cause)
	}
	return fmt.Errorf("%w; put back a copy of %s, or move it away, start pacer and run pacer restore or pacer accept; "+
		"the devices keep what they have meanwhile", cause, dir.file(etcdDir))
}

// checkFiles reads all that etcd will. Given damaged files, etcd hangs, or panics where nothing can recover.
func checkFiles(dir string) error {
	file, folder := datadir.ToBackendFileName(dir), datadir.ToWALDir(dir)
	var applied uint64
	err := catchPanic(func() (err error) {
		applied, err = checkDatabase(file)
		return err
	})
	if err != nil {
		return fmt.Errorf("the database %s cannot be read: %w", file, err)
	}
	if err := catchPanic(func() error { return checkLog(folder, applied) }); err != nil {
		return fmt.Errorf("the write-ahead log %s cannot be read: %w", folder, err)
	}
	return nil
}

// catchPanic turns a panic into an error, even that of a read outside a mapped file.
func catchPanic(run func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
	}()
	return run()
}

// checkDatabase returns the index of the last log entry that the database holds.
func checkDatabase(file string) (applied uint64, err error) {
	info, err := os.Stat(file)
	if err != nil {
		return 0, err
	}
	if info.Size() == 0 {
		return 0, errors.New("it is empty")
	}
	db, err := bolt.Open(file, 0o600, &bolt.Options{ReadOnly: true, Timeout: time.Second})
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	err = db.View(func(tx *bolt.Tx) error {
		if tx.Size() > info.Size() {
			return fmt.Errorf("it is cut to %d of its %d bytes", info.Size(), tx.Size())
		}
		if meta := tx.Bucket(schema.Meta.Name()); meta != nil {
			if index := meta.Get(schema.MetaConsistentIndexKeyName); index != nil {
				applied = binary.BigEndian.Uint64(index)
			}
		}
		return tx.ForEach(checkBucket)
	})
	return applied, err
}

func checkBucket(name []byte, bucket *bolt.Bucket) error {
	bucket.Stats() // It visits every page.
	revisions := string(name) == string(schema.Key.Name())
	var last []byte
	search := bucket.Cursor()
	return bucket.ForEach(func(key, value []byte) error {
		if found, _ := search.Seek(key); !bytes.Equal(found, key) || bytes.Compare(last, key) >= 0 {
			return fmt.Errorf("the key %.32x is out of order", key)
		}
		last = key
		if revisions && proto.Unmarshal(value, &mvccpb.KeyValue{}) != nil {
			return fmt.Errorf("the revision %x is damaged", key)
		}
		return nil
	})
}

// checkLog allows a torn last record, which a crash leaves and etcd repairs.
func checkLog(folder string, applied uint64) (err error) {
	if _, err := os.ReadDir(folder); err != nil {
		return err
	}
	if !wal.Exist(folder) {
		return errors.New("it is missing")
	}
	snapshots, err := wal.ValidSnapshotEntries(zap.NewNop(), folder)
	if err != nil {
		return err
	}
	if len(snapshots) == 0 {
		return errors.New("it is cut before its first entry")
	}
	latest := snapshots[len(snapshots)-1]
	log, err := wal.OpenForRead(zap.NewNop(), folder, latest)
	if err != nil {
		return err
	}
	defer func() { _ = log.Close() }() // Nothing was written.
	_, _, entries, err := log.ReadAll()
	if err != nil {
		return err
	}
	if last := latest.GetIndex() + uint64(len(entries)); last < max(applied, 1) {
		return fmt.Errorf("it is cut after entry %d, and the database has applied entry %d", last, applied)
	}
	return nil
}

// checkObjects names a stored object that cannot be decoded. The API would fail every list of its kind, and name none.
func (db *database) checkObjects(ctx context.Context) error {
	scheme := runtime.NewScheme()
	if err := errors.Join(v1alpha1.AddToScheme(scheme), apiextensionsv1.AddToScheme(scheme)); err != nil {
		return err
	}
	decoder := serializer.NewCodecFactory(scheme).UniversalDeserializer()
	found, err := db.client.Get(ctx, keyPrefix+"/", clientv3.WithPrefix())
	if err != nil {
		return err
	}
	for _, stored := range found.Kvs {
		key := string(stored.Key)
		obj, _, err := decoder.Decode(stored.Value, nil, nil)
		if runtime.IsNotRegisteredError(err) && !ownKind(scheme, key) {
			continue // A later pacer made it, or a person did.
		}
		if named, ok := obj.(client.Object); err == nil && (!ok || named.GetName() != path.Base(key)) {
			err = errors.New("it holds another name")
		}
		if err != nil {
			return fmt.Errorf("the object %q is damaged: %w", strings.TrimPrefix(key, keyPrefix+"/"), err)
		}
	}
	return nil
}

// ownKind reports whether a key is that of one of this pacer's kinds, whose plurals all add an s.
func ownKind(scheme *runtime.Scheme, key string) bool {
	for kind := range scheme.KnownTypes(v1alpha1.GroupVersion) {
		if strings.HasPrefix(key, path.Join(keyPrefix, v1alpha1.GroupVersion.Group, strings.ToLower(kind))+"s/") {
			return true
		}
	}
	return false
}
