// Package storage keeps states as plain objects in a bucket, for the keys
// `storage` and `migrated_from_storage`. The engine works on a private local
// copy, through its local backend, and this package moves the bytes.
package storage

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"

	"terraform-resource/pkg/internal/backend"
	"terraform-resource/pkg/internal/config"
	"terraform-resource/pkg/internal/engine"
	"terraform-resource/pkg/internal/environ"
	"terraform-resource/pkg/internal/state"
)

// The objects of an environment end in these.
const (
	stateSuffix    = ".tfstate"
	taintedSuffix  = ".tfstate.tainted"
	migratedSuffix = ".tfstate.migrated"
	planSuffix     = ".plan"
)

// Storage is a Store on a bucket. It serves one environment.
type Storage struct {
	*backend.Surroundings
	bucket *bucket
	file   string
	local  *backend.Backend

	loaded bool
	// stored and tainted are the two objects as last seen; current is the one that file is a copy of.
	stored, tainted, current object
	// synced is the checksum of file when it last matched the bucket.
	synced [sha256.Size]byte
}

// New touches nothing. key is the pipeline's name for the bucket.
func New(key string, b config.Bucket, s *backend.Surroundings) *Storage {
	file := filepath.Join(s.TempDir, "storage", "terraform.tfstate")
	return &Storage{Surroundings: s, bucket: newBucket(key, b, environ.Of(s.Env)), file: file, local: backend.New(backend.Local(file), s)}
}

// Close releases what reading held.
func (s *Storage) Close() { s.local.Close() }

// Accepts takes any name that validation has let through.
func (s *Storage) Accepts(string) error { return nil }

// HasWorkspaces reports that a bucket holds any number of environments.
func (s *Storage) HasWorkspaces() bool { return true }

// Location says where the states are.
func (s *Storage) Location() map[string]string {
	location := backend.Definition{Type: "storage"}.With("endpoint", s.bucket.Endpoint).Location()
	location["bucket"], location["bucket_path"] = s.bucket.Bucket.Bucket, s.bucket.path("")
	return location
}

// load fetches the state once. Both objects exist only if a put was cut off
// between writing one and deleting the other; the higher serial is then the truth.
func (s *Storage) load(ctx context.Context, env string) (err error) {
	if s.loaded {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(s.file), 0o700); err != nil {
		return err
	}
	other := s.file + ".tainted"
	defer os.Remove(other)
	if s.stored, err = s.bucket.download(ctx, env+stateSuffix, s.file); err != nil {
		return err
	}
	if s.tainted, err = s.bucket.download(ctx, env+taintedSuffix, other); err != nil {
		return err
	}
	s.current = s.stored
	if s.tainted.exists() && (!s.stored.exists() || serial(other) > serial(s.file)) {
		s.Log.Printf("Using %s, which a failed put left.", s.bucket.url(s.tainted.name))
		s.current = s.tainted
		if err := os.Rename(other, s.file); err != nil {
			return err
		}
	}
	s.synced, err = checksum(s.file)
	s.loaded = err == nil
	return err
}

// serial reads the one field that every format has, encrypted or not.
func serial(file string) uint64 {
	var head struct{ Serial uint64 }
	if content, err := os.ReadFile(file); err == nil {
		_ = json.Unmarshal(content, &head) // what is unreadable loses
	}
	return head.Serial
}

// checksum is zero for a file that is missing or empty, which both mean "no state".
func checksum(file string) (sum [sha256.Size]byte, err error) {
	in, err := os.Open(file)
	if errors.Is(err, os.ErrNotExist) {
		return sum, nil
	} else if err != nil {
		return sum, err
	}
	defer in.Close()
	hash := sha256.New()
	if size, err := io.Copy(hash, in); err != nil || size == 0 {
		return sum, err
	}
	return [sha256.Size]byte(hash.Sum(nil)), nil
}

// Read returns the state of env, or nil.
func (s *Storage) Read(ctx context.Context, env string, depth state.Depth) (*state.Snapshot, error) {
	return s.stamped(ctx, env, func() (*state.Snapshot, error) { return s.local.Read(ctx, backend.Default, depth) })
}

// Fetch is Read with a copy of the state in file.
func (s *Storage) Fetch(ctx context.Context, env string, depth state.Depth, file string) (*state.Snapshot, error) {
	return s.stamped(ctx, env, func() (*state.Snapshot, error) { return s.local.Fetch(ctx, backend.Default, depth, file) })
}

func (s *Storage) stamped(ctx context.Context, env string, read func() (*state.Snapshot, error)) (*state.Snapshot, error) {
	if err := s.load(ctx, env); err != nil || !s.current.exists() {
		return nil, err
	}
	snapshot, err := read()
	if snapshot != nil {
		snapshot.Modified = s.current.modified
	}
	return snapshot, err
}

// Newest returns the most recently written state of any environment.
func (s *Storage) Newest(ctx context.Context, _ string) (string, *state.Snapshot, error) {
	objects, err := s.bucket.list(ctx)
	var newest object
	for _, o := range objects {
		if strings.HasSuffix(o.name, stateSuffix) && !o.modified.Before(newest.modified) {
			newest = o
		}
	}
	if !newest.exists() {
		return "", nil, err
	}
	return s.head(ctx, strings.TrimSuffix(newest.name, stateSuffix))
}

// head takes the time from the object itself, as put and get do; a listing may round it differently.
func (s *Storage) head(ctx context.Context, env string) (string, *state.Snapshot, error) {
	o, err := s.bucket.stat(ctx, env+stateSuffix)
	if !o.exists() {
		return env, nil, err
	}
	return env, &state.Snapshot{Modified: o.modified}, nil
}

// Names lists the environments.
func (s *Storage) Names(ctx context.Context) ([]string, error) {
	objects, err := s.bucket.list(ctx)
	var names []string
	for _, o := range objects {
		if name, _, isState := strings.Cut(o.name, stateSuffix); isState {
			names = append(names, name)
		}
	}
	return names, err
}

// Open has nothing to create: an object appears with its first state.
func (s *Storage) Open(ctx context.Context, env string, _ *state.Snapshot) (bool, error) {
	return false, s.load(ctx, env)
}

// link is where the module sees the private copy. A plan records its backend's
// path, so that path must be the same in every container.
const link = ".terraform/resource-storage"

// Target points init at the private copy.
func (s *Storage) Target(ctx context.Context, env string, user *engine.Engine) (backend.Target, error) {
	at := filepath.Join(s.ModuleDir, link)
	if err := errors.Join(s.load(ctx, env), os.MkdirAll(filepath.Dir(at), 0o755), os.RemoveAll(at), os.Symlink(filepath.Dir(s.file), at)); err != nil {
		return backend.Target{}, err
	}
	target, err := backend.New(backend.Local(link+"/"+filepath.Base(s.file)), s.Surroundings).Target(ctx, backend.Default, user)
	target.StateFile = s.file
	return target, err
}

// Replace moves the providers of the state, and uploads it.
func (s *Storage) Replace(ctx context.Context, env string, replacements []state.Replacement) error {
	if err := s.local.Replace(ctx, backend.Default, replacements); err != nil {
		return err
	}
	_, err := s.Settle(ctx, env, backend.Run{})
	return err
}

// Remove deletes a destroyed environment's objects.
func (s *Storage) Remove(ctx context.Context, env string) error {
	if err := errors.Join(s.bucket.delete(ctx, env+taintedSuffix), s.bucket.delete(ctx, env+stateSuffix)); err != nil {
		return err
	}
	s.stored, s.tainted, s.current = object{}, object{}, object{}
	return nil
}

// Unlock finds no lock: a bucket has none.
func (s *Storage) Unlock(context.Context, string, string) (bool, error) { return false, nil }

// FetchPlan copies the saved plan to file, and reports whether there is one.
func (s *Storage) FetchPlan(ctx context.Context, env, file string) (bool, error) {
	o, err := s.bucket.download(ctx, env+planSuffix, file)
	return err == nil && o.exists(), err
}

// CanSavePlan always agrees: a plan has an object of its own.
func (s *Storage) CanSavePlan(context.Context, string) error { return nil }

// SavePlan stores a plan in place of any other.
func (s *Storage) SavePlan(ctx context.Context, env, file string) error {
	if s.Encryption != nil || s.Env["TF_ENCRYPTION"] != "" {
		s.Log.Warnf("with `storage`, OpenTofu's encryption does not cover the saved plan's review files; set `plan_encryption_key`.")
	}
	return s.bucket.upload(ctx, env+planSuffix, file)
}

// RemovePlan deletes the saved plan.
func (s *Storage) RemovePlan(ctx context.Context, env string) error {
	return s.bucket.delete(ctx, env+planSuffix)
}
