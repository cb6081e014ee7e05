package resource

import (
	"context"

	"terraform-resource/pkg/internal/backend"
	"terraform-resource/pkg/internal/config"
	"terraform-resource/pkg/internal/engine"
	"terraform-resource/pkg/internal/state"
	"terraform-resource/pkg/internal/storage"
)

// reader never creates anything. Where there is no state or plan it returns
// nil, and it never takes "denied" or "unreachable" for that.
type reader interface {
	// Accepts explains a name that cannot be an environment here.
	Accepts(env string) error
	// Newest returns the head of the state that check follows, and whose it is.
	Newest(ctx context.Context, env string) (string, *state.Snapshot, error)
	Read(ctx context.Context, env string, depth state.Depth) (*state.Snapshot, error)
	// Fetch is Read with a copy of the state in file.
	Fetch(ctx context.Context, env string, depth state.Depth, file string) (*state.Snapshot, error)
	// FetchPlan copies the saved plan to file, and reports whether there is one.
	FetchPlan(ctx context.Context, env, file string) (bool, error)
	Close()
}

// store is where a put keeps states and plans.
type store interface {
	reader
	// Location says where that is, without credentials.
	Location() map[string]string
	Names(ctx context.Context) ([]string, error)

	// Open makes the environment exist, and reports whether current is out of date.
	Open(ctx context.Context, env string, current *state.Snapshot) (bool, error)
	Replace(ctx context.Context, env string, replacements []state.Replacement) error
	// Target says how the engine in the user's directory reaches the state.
	Target(ctx context.Context, env string, user *engine.Engine) (backend.Target, error)
	// Settle makes sure that what the engine did is stored.
	Settle(ctx context.Context, env string, run backend.Run) (backend.Settlement, error)
	Remove(ctx context.Context, env string) error
	Unlock(ctx context.Context, env, id string) (bool, error)

	CanSavePlan(ctx context.Context, env string) error
	SavePlan(ctx context.Context, env, file string) error
	RemovePlan(ctx context.Context, env string) error
}

// openStore is the one place that knows there are three modes.
func openStore(s config.Settings, around *backend.Surroundings) store {
	if s.Storage != nil {
		return storage.New("storage", *s.Storage, around)
	}
	b := backend.New(definition(s), around)
	if s.MigratedFromStorage != nil {
		return storage.NewMoving(b, storage.New("migrated_from_storage", *s.MigratedFromStorage, around))
	}
	return b
}

func definition(s config.Settings) backend.Definition {
	return backend.Definition{Type: s.BackendType, Settings: s.BackendConfig}
}
