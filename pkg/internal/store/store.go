// Package store says where states and saved plans live: in a backend, in a
// bucket (`storage`), or on their way from one to the other
// (`migrated_from_storage`). Only New knows that there are three.
package store

import (
	"context"
	"io"
	"time"

	"terraform-resource/pkg/internal/config"
	"terraform-resource/pkg/internal/saved"
	"terraform-resource/pkg/internal/state"
	"terraform-resource/pkg/internal/store/backend"
)

// Reader never creates anything. Where there is no state it returns nil, and
// it never takes "denied" or "unreachable" for that.
type Reader interface {
	// Accepts explains a name that cannot be an environment here.
	Accepts(name string) error
	// Newest returns the head of the state that check follows, and whose it is. name may be empty.
	Newest(ctx context.Context, name string) (string, *state.Snapshot, error)
	Read(ctx context.Context, name string, depth state.Depth) (*state.Snapshot, error)
	// Fetch is Read with a copy of the state in file.
	Fetch(ctx context.Context, name string, depth state.Depth, file string) (*state.Snapshot, error)
}

// Plans keeps one saved plan for each environment.
type Plans interface {
	// FetchPlan copies the saved plan to file, and reports whether there is one.
	FetchPlan(ctx context.Context, name, file string) (bool, error)
	// CanSavePlan explains why no plan could be saved.
	CanSavePlan(ctx context.Context, name string) error
	// SavePlan stores what encode writes, in place of any other plan. planFile is the engine's own file inside it.
	SavePlan(ctx context.Context, name string, planFile saved.Source, encode func(io.Writer) error) error
	RemovePlan(ctx context.Context, name string) error
}

// Store is where a resource keeps its environments.
type Store interface {
	Reader
	Plans
	// Location says where that is, without credentials, and Keys which keys of the pipeline say so.
	Location() map[string]string
	Keys() string
	// LastModified returns that field of a version which was made at this time and names no state.
	LastModified(at time.Time) string

	Names(ctx context.Context) ([]string, error)
	// FedBack returns the state whose outputs become variables, or nil.
	FedBack(ctx context.Context, name string) (*state.Snapshot, error)
	// Open reads an environment's state. It writes nothing.
	Open(ctx context.Context, name string) (Environment, error)
	// Unlock removes the lock with the given id, and no other. It reports whether there was one.
	Unlock(ctx context.Context, name, id string) (bool, error)

	// Using closes this store, and returns one that goes on with another access.
	Using(access backend.Access) Store
	Close()
}

// New returns the store that a request names. It touches nothing.
func New(s config.State, access backend.Access) Store {
	if s.Storage != nil {
		return newStorage("storage", *s.Storage, access)
	}
	workspaces := workspaces{backend.New(backend.Of(s), access)}
	if s.MigratedFromStorage != nil {
		return moving{workspaces, newStorage("migrated_from_storage", *s.MigratedFromStorage, access)}
	}
	return workspaces
}
