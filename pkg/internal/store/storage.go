package store

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"time"

	"terraform-resource/pkg/internal/config"
	"terraform-resource/pkg/internal/diagnose"
	"terraform-resource/pkg/internal/state"
	"terraform-resource/pkg/internal/store/backend"
	"terraform-resource/pkg/internal/store/bucket"
)

// The objects of an environment end in these.
const (
	stateSuffix    = ".tfstate"
	taintedSuffix  = ".tfstate.tainted"
	migratedSuffix = ".tfstate.migrated"
	planSuffix     = ".plan"
)

// storage is the Store of a bucket, for `storage` and `migrated_from_storage`. The engine works on
// a private local copy, through its local backend, and we move the bytes. It serves one environment.
type storage struct {
	backend.Access
	bucket *bucket.Bucket
	file   string
	local  *backend.Backend

	loaded bool
	// stored and tainted are the two objects as last seen; current is the one that file is a copy of.
	stored, tainted, current bucket.Object
	// synced is the checksum of file when it last matched the bucket.
	synced [sha256.Size]byte
}

// newStorage touches nothing. key is the pipeline's name for the bucket.
func newStorage(key string, b config.Bucket, access backend.Access) *storage {
	file := access.Disk.Path("storage/terraform.tfstate")
	return &storage{
		Access: access, bucket: bucket.New(key, b, access.Env),
		file: file, local: backend.New(backend.Local(file), access),
	}
}

func (s *storage) Using(access backend.Access) Store { return s.using(access) }

func (s *storage) using(access backend.Access) *storage {
	next := *s
	next.Access, next.local = access, s.local.Using(access)
	return &next
}

func (s *storage) Close() { s.local.Close() }

// Accepts takes any name that validation has let through.
func (*storage) Accepts(string) error { return nil }

func (*storage) Keys() string { return "`storage`" }

func (*storage) LastModified(at time.Time) string { return at.UTC().Format(time.RFC3339) }

func (s *storage) Location() map[string]string {
	location := backend.Definition{Type: "storage"}.With("endpoint", s.bucket.Settings().Endpoint).Location()
	location["bucket"], location["bucket_path"] = s.bucket.Settings().Bucket, s.bucket.Folder()
	return location
}

func (s *storage) Address(name string) string { return s.bucket.URL(name + stateSuffix) }

func (s *storage) currentURL() string { return s.bucket.URL(s.current.Name) }

// load fetches the state once. Both objects exist only if a put was cut off
// between writing one and deleting the other; the higher serial is then the truth.
func (s *storage) load(ctx context.Context, name string) (err error) {
	if s.loaded {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(s.file), 0o700); err != nil {
		return err
	}
	other := s.file + ".tainted"
	defer os.Remove(other)
	if s.stored, err = s.bucket.Download(ctx, name+stateSuffix, s.file); err != nil {
		return err
	}
	if s.tainted, err = s.bucket.Download(ctx, name+taintedSuffix, other); err != nil {
		return err
	}
	s.current = s.stored
	if s.tainted.Exists() && (!s.stored.Exists() || serial(other) > serial(s.file)) {
		s.Log.Printf("Using %s, which a failed put left.", s.bucket.URL(s.tainted.Name))
		s.current = s.tainted
		if err := os.Rename(other, s.file); err != nil {
			return err
		}
	}
	local, err := openDraft(s.file)
	if err != nil {
		return err
	}
	local.close()
	s.synced, s.loaded = local.sum, true
	return nil
}

// serial reads the one field that every format has, encrypted or not.
func serial(file string) uint64 {
	var head struct{ Serial uint64 }
	if content, err := os.ReadFile(file); err == nil {
		_ = json.Unmarshal(content, &head) // what is unreadable loses
	}
	return head.Serial
}

// Read returns the state of name, or nil.
func (s *storage) Read(ctx context.Context, name string, depth state.Depth) (*state.Snapshot, error) {
	return s.stamped(ctx, name, func() (*state.Snapshot, error) { return s.local.Read(ctx, backend.Default, depth) })
}

// Fetch is Read with a copy of the state in file.
func (s *storage) Fetch(ctx context.Context, name string, depth state.Depth, file string) (*state.Snapshot, error) {
	return s.stamped(ctx, name, func() (*state.Snapshot, error) { return s.local.Fetch(ctx, backend.Default, depth, file) })
}

func (s *storage) stamped(ctx context.Context, name string, read func() (*state.Snapshot, error)) (*state.Snapshot, error) {
	if err := s.load(ctx, name); err != nil || !s.current.Exists() {
		return nil, err
	}
	snapshot, err := read()
	if snapshot != nil {
		snapshot.Modified = s.current.Modified
	}
	return snapshot, err
}

// Newest returns the most recently written state of any environment.
func (s *storage) Newest(ctx context.Context, _ string) (string, *state.Snapshot, error) {
	objects, err := s.bucket.List(ctx)
	var newest bucket.Object
	for _, o := range objects {
		if strings.HasSuffix(o.Name, stateSuffix) && !o.Modified.Before(newest.Modified) {
			newest = o
		}
	}
	if !newest.Exists() {
		return "", nil, err
	}
	name := strings.TrimSuffix(newest.Name, stateSuffix)
	head, err := s.head(ctx, name)
	return name, head, err
}

// head takes the time from the object itself, as put and get do; a listing may round it differently.
func (s *storage) head(ctx context.Context, name string) (*state.Snapshot, error) {
	o, err := s.bucket.Stat(ctx, name+stateSuffix)
	if !o.Exists() {
		return nil, err
	}
	return &state.Snapshot{Modified: o.Modified}, nil
}

// RunningApply has nothing to look for: a put uploads its state only when the apply has ended.
func (*storage) RunningApply(context.Context, string) (*diagnose.Lock, error) {
	return nil, backend.ErrNoLocks
}

func (*storage) Recall(context.Context, string, uint64, string, string) (*state.Snapshot, error) {
	return nil, ErrOnlyLatest
}

// ErrOnlyLatest is why a version of `storage`, which is a time, cannot be had once the state has moved on.
var ErrOnlyLatest = &backend.NotKept{
	Reason: "A version made with `storage` cannot be read once the state has moved on.",
	Remedy: "Those made in an s3, gcs or azurerm backend can.",
}

// Names lists the environments.
func (s *storage) Names(ctx context.Context) ([]string, error) {
	objects, err := s.bucket.List(ctx)
	var names []string
	for _, o := range objects {
		if name, _, isState := strings.Cut(o.Name, stateSuffix); isState {
			names = append(names, name)
		}
	}
	return names, err
}

func (s *storage) FedBack(ctx context.Context, name string) (*state.Snapshot, error) {
	return s.Read(ctx, name, state.Outputs)
}

func (s *storage) Open(ctx context.Context, name string) (Environment, error) {
	return Environment{Name: name, AlwaysExists: true, home: s, access: s.Access}.Reopen(ctx)
}

// ConfirmAbsent has nothing to ask: a bucket keeps no other record of a state.
func (*storage) ConfirmAbsent(context.Context, string) error { return nil }

// makeWritable has nothing to create: an object appears with its first state.
func (*storage) makeWritable(_ context.Context, found Environment) (Environment, error) {
	return found, nil
}

// Select has nothing to select: the private copy is a default workspace.
func (*storage) Select(context.Context, string, string) error { return nil }

// link is where the module sees the private copy. A plan records its backend's
// path, so that path must be the same in every container.
const link = ".terraform/resource-storage"

// target points init at the private copy.
func (s *storage) target(string) (backend.Target, error) {
	at := filepath.Join(s.ModuleDir, link)
	if err := errors.Join(os.MkdirAll(filepath.Dir(at), 0o755), os.RemoveAll(at), os.Symlink(filepath.Dir(s.file), at)); err != nil {
		return backend.Target{}, err
	}
	target, err := backend.Local(link+"/"+filepath.Base(s.file)).Target(backend.Default, s.Disk.TempDir)
	target.StateFile = s.file
	return target, err
}

// Replace moves the providers of the state, and uploads it.
func (s *storage) Replace(ctx context.Context, name string, replacements []state.Replacement) error {
	if err := s.local.Replace(ctx, backend.Default, replacements); err != nil {
		return err
	}
	local, err := openDraft(s.file)
	if err != nil {
		return err
	}
	defer local.close()
	// Nothing needs rescuing if this fails, since the next put repeats the migration.
	return s.upload(ctx, name, s.current.Name, local)
}

// Remove deletes a destroyed environment's objects.
func (s *storage) Remove(ctx context.Context, name string) error {
	if err := errors.Join(s.bucket.Delete(ctx, name+taintedSuffix), s.bucket.Delete(ctx, name+stateSuffix)); err != nil {
		return err
	}
	s.stored, s.tainted, s.current = bucket.Object{}, bucket.Object{}, bucket.Object{}
	return nil
}

// Unlock finds no lock: a bucket has none.
func (s *storage) Unlock(context.Context, string, string) (bool, error) { return false, nil }
