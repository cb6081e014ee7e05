package resource

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"

	"terraform-resource/pkg/internal/buildlog"
	"terraform-resource/pkg/internal/config"
	"terraform-resource/pkg/internal/diagnose"
	"terraform-resource/pkg/internal/state"
	"terraform-resource/pkg/internal/store"
)

// Get writes the files of the requested version into dir. It writes nothing to the backend.
func Get(ctx context.Context, request Request, dir string, log io.Writer) (Response, error) {
	s, err := begin(ctx, config.Get, request, "", log)
	defer s.close()
	var response Response
	if err == nil {
		response, err = s.get(ctx, request.Version, outputDir(dir))
	}
	if err != nil {
		return Response{}, s.fail(s.explain(ctx, err, diagnose.Situation{EnvName: request.Version.EnvName}))
	}
	return response, nil
}

func (s step) get(ctx context.Context, asked Version, dir outputDir) (Response, error) {
	name := asked.EnvName
	if err := dir.write("name", []byte(name)); err != nil {
		return Response{}, err
	}
	// A plan to destroy is still a plan, with files to review.
	if asked.IsDestroy() || s.config.AfterDestroy() && !asked.IsPlan() {
		return s.getDestroyed(asked), nil
	}

	states := store.New(s.config.State, s.tools.Access())
	defer states.Close()
	if err := states.Accepts(name); err != nil {
		return Response{}, err
	}
	current, err := s.readForGet(ctx, states, name, dir)
	switch {
	case err != nil:
		return Response{}, err
	case asked.IsPlan():
		return s.getPlan(ctx, states, asked, current, dir)
	case current == nil && asked.LastModified != "": // where versions are times, a destroy's looks like any other
		return s.getDestroyed(asked), nil
	case current == nil:
		return Response{}, &diagnose.Problem{
			Summary: fmt.Sprintf("the environment %q does not exist in the backend", name),
			Advice:  "It has been destroyed since this version, or `backend_config` now points elsewhere.",
		}
	}

	// A backend keeps only its latest state, whichever version is asked for.
	version := versionOf(name, current)
	if moved := describeMove(asked, version); moved != "" && s.config.StrictVersion {
		_ = os.Remove(dir.path(stateFileName)) // there may be none
		return Response{}, &diagnose.Problem{
			Summary: moved,
			Advice:  "Only the latest state can be read. Run the job with the latest version, or unset `strict_version`.",
		}
	} else if moved != "" {
		s.log.Warnf("%s; these are the current outputs.", moved)
	}
	if err := dir.writeOutputs(current, s.log); err != nil {
		return Response{}, err
	}
	s.log.Success("Fetched %s of %q at %s.", buildlog.Count(len(current.Outputs), "output"), name, describe(version))
	return Response{Version: version, Metadata: s.metadata(current, "", "")}, nil
}

func (s step) getDestroyed(asked Version) Response {
	s.log.Success("%q has been destroyed; wrote only its name.", asked.EnvName)
	return Response{Version: asked, Metadata: []Field{}}
}

const stateFileName = "terraform.tfstate"

// readForGet reads the outputs, and with output_statefile copies the state into dir on the way.
func (s step) readForGet(ctx context.Context, states store.Reader, name string, dir outputDir) (*state.Snapshot, error) {
	if !s.config.OutputStatefile {
		return states.Read(ctx, name, state.Outputs)
	}
	current, err := states.Fetch(ctx, name, state.Outputs, dir.path(stateFileName))
	if current == nil {
		return nil, err
	}
	return current, os.Chmod(dir.path(stateFileName), fileMode)
}

// describeMove says how the state has moved on from the version that was asked for, or is empty if it has not.
func describeMove(asked, current Version) string {
	asked.Lineage = cmp.Or(asked.Lineage, current.Lineage) // very old versions have none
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
