// Package store says where states and saved plans live: in a backend, in a
// bucket (`storage`), or on their way from one to the other
// (`migrated_from_storage`). Only New knows that there are three.
package store

import (
	"context"
	"io"
	"time"

	"terraform-resource/pkg/internal/config"
	"terraform-resource/pkg/internal/diagnose"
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

// Versions knows more of a state than its latest content.
type Versions interface {
	// RunningApply returns the lock of an apply that is writing the state, or nil.
	// The error is backend.ErrNoLocks if there is no lock to look at.
	RunningApply(ctx context.Context, name string) (*diagnose.Lock, error)
	// Recall is Fetch for an earlier state, to its outputs. file may be empty.
	// The error is a *backend.NotKept if that state cannot be had.
	Recall(ctx context.Context, name string, serial uint64, lineage, file string) (*state.Snapshot, error)
}

// Plans keeps saved plans: for each environment, one that is unnamed and any number that are named.
type Plans interface {
	// PlanID returns the id of an environment's plan. name may be empty.
	PlanID(environment, name string) saved.ID
	// FetchPlan copies a saved plan to file, and reports whether there is one.
	FetchPlan(ctx context.Context, id saved.ID, file string) (bool, error)
	// CanSavePlan explains why the plan could not be saved.
	CanSavePlan(ctx context.Context, id saved.ID) error
	// SavePlan stores what encode writes, in place of any plan with this id. planFile is the engine's own file inside it.
	SavePlan(ctx context.Context, id saved.ID, planFile saved.Source, encode func(io.Writer) error) error
	// RemovePlan reports whether there was such a plan.
	RemovePlan(ctx context.Context, id saved.ID) (bool, error)
	// NamedPlans lists the named plans of the environment whose unnamed plan has this id.
	NamedPlans(ctx context.Context, unnamed saved.ID) ([]saved.Label, error)
}

// Store is where a resource keeps its environments.
type Store interface {
	Reader
	Versions
	Plans
	// Location says where that is, without credentials, and Keys which keys of the pipeline say so.
	Location() map[string]string
	Keys() string
	// Address names the object or row that holds an environment's state.
	Address(name string) string
	// LastModified returns that field of a version which was made at this time and names no state.
	LastModified(at time.Time) string

	Names(ctx context.Context) ([]string, error)
	// FedBack returns the state whose outputs become variables, or nil.
	FedBack(ctx context.Context, name string) (*state.Snapshot, error)
	// Open reads an environment's state. It writes nothing.
	Open(ctx context.Context, name string) (Environment, error)
	// Unlock removes the lock with the given id, and no other. It reports whether there was one.
	// name may be that of a plan's workspace, so Unlock asks Accepts itself.
	Unlock(ctx context.Context, name, id string) (bool, error)

	// Using closes this store, and returns one that goes on with another access.
	Using(access backend.Access) Store
	Close()
}

// New returns the store that a request names. It touches nothing.
func New(s config.State, access backend.Access) Store {
	states := newStates(s, access)
	if s.PlanBackendType != "" {
		return withPlanBackend(states, s, access)
	}
	return states
}

func newStates(s config.State, access backend.Access) Store {
	if s.Storage != nil {
		return newStorage("storage", *s.Storage, access)
	}
	workspaces := workspaces{backend.New(backend.Of(s), access)}
	if s.MigratedFromStorage != nil {
		return moving{workspaces, newStorage("migrated_from_storage", *s.MigratedFromStorage, access)}
	}
	return workspaces
}
