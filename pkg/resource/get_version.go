package resource

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"terraform-resource/pkg/internal/diagnose"
	"terraform-resource/pkg/internal/state"
	"terraform-resource/pkg/internal/store"
	"terraform-resource/pkg/internal/store/backend"
)

// matchVersion returns the state that was asked for. If that is no longer kept, it warns and returns the current one.
func (s step) matchVersion(ctx context.Context, states store.Versions, workspace string, asked Version, current *state.Snapshot, dir outputDir) (*state.Snapshot, error) {
	asked.Lineage = cmp.Or(asked.Lineage, versionOf(asked.EnvName, current).Lineage) // very old versions have none
	moved := describeMove(asked, versionOf(asked.EnvName, current))
	if moved == "" {
		return current, nil
	}
	earlier, err := s.recall(ctx, states, workspace, asked, dir)
	notKept, isNotKept := errors.AsType[*backend.NotKept](err)
	switch {
	case err == nil:
		s.log.Printf("Reading an old version from the bucket, since %s.", moved)
		if earlier.Lineage != current.Lineage || len(current.Outputs) == 0 && len(earlier.Outputs) > 0 {
			s.log.Warnf("%q may have been destroyed since this version, whose outputs these are.", asked.EnvName)
		}
		return earlier, nil
	case !isNotKept:
		return nil, err
	case asked.Backend != "" && asked.Lineage != current.Lineage: // a version cannot hold all that led its put to a state
		return nil, &diagnose.Problem{
			Summary: moved,
			Advice: "Either the environment has been built anew, and the job needs its latest version, or this is another state.\n" +
				"If the put's `env` or `backend_config` says where the state is, give the get the same.",
		}
	case s.config.StrictVersion:
		return nil, &diagnose.Problem{
			Summary: moved,
			Details: []string{notKept.Reason},
			Advice:  strings.TrimSpace(notKept.Remedy + "\nRun the job with the latest version, or unset `strict_version`."),
		}
	}
	s.log.Warnf("%s; these are the current outputs.\n%s", moved, strings.TrimSpace(notKept.Reason+" "+notKept.Remedy))
	return current, nil
}

func (s step) recall(ctx context.Context, states store.Versions, workspace string, asked Version, dir outputDir) (*state.Snapshot, error) {
	if asked.Serial == "" { // The state may have been moved into a backend since.
		return nil, store.ErrOnlyLatest
	}
	serial, err := strconv.ParseUint(asked.Serial, 10, 64)
	if err != nil {
		return nil, err
	}
	if !s.config.OutputStatefile {
		return states.Recall(ctx, workspace, serial, asked.Lineage, "")
	}
	earlier, err := states.Recall(ctx, workspace, serial, asked.Lineage, dir.path(stateFileName))
	if err != nil {
		return nil, err
	}
	return earlier, os.Chmod(dir.path(stateFileName), fileMode)
}

// describeMove says how the state has moved on from the version that was asked for, or is empty if it has not.
func describeMove(asked, current Version) string {
	if asked.Serial == current.Serial && asked.Lineage == current.Lineage && asked.LastModified == current.LastModified {
		return ""
	}
	moved := fmt.Sprintf("the state of %q has moved from %s to %s", current.EnvName, describe(asked), describe(current))
	if asked.Lineage != current.Lineage {
		moved += " of another lineage"
	}
	return moved
}

func describe(v Version) string {
	if v.LastModified != "" {
		return v.LastModified
	}
	return "serial " + v.Serial
}
