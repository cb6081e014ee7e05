package resource

import (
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
		situation := diagnose.Situation{EnvName: request.Version.EnvName, Workspace: s.markedWorkspace(markOf(request.Version))}
		return Response{}, s.fail(s.explain(ctx, err, situation))
	}
	return response, nil
}

func (s step) get(ctx context.Context, asked Version, dir outputDir) (Response, error) {
	if err := dir.write("name", []byte(asked.EnvName)); err != nil {
		return Response{}, err
	}
	// A plan to destroy is still a plan, with files to review.
	wantsPlan := asked.IsPlan() || s.config.PlanName != ""
	if !wantsPlan && (asked.IsDestroy() || s.config.AfterDestroy()) {
		return s.getDestroyed(asked), nil
	}

	s, name, err := s.follow(markOf(asked))
	if err != nil {
		return Response{}, err
	}
	if s.lacksToken() {
		return Response{}, explainGetWithoutToken("state")
	}
	if wantsPlan && s.plansLackToken() {
		return Response{}, explainGetWithoutToken("plan")
	}
	states := store.New(s.config.State, s.tools.Access())
	defer states.Close()
	if err := states.Accepts(name); err != nil {
		return Response{}, err
	}
	s.log.Printf("State: %s", states.Address(name))
	current, err := s.readForGet(ctx, states, name, dir)
	switch {
	case err != nil:
		return Response{}, err
	case wantsPlan:
		return s.getPlan(ctx, states, name, asked, current, dir)
	case current == nil:
		return Response{}, explainMissing(asked, states.Keys())
	}

	delivered, err := s.matchVersion(ctx, states, name, asked, current, dir)
	if err != nil {
		_ = os.Remove(dir.path(stateFileName)) // there may be none
		return Response{}, err
	}
	if err := dir.writeOutputs(delivered, s.log); err != nil {
		return Response{}, err
	}
	version := markOf(asked).on(versionOf(name, delivered))
	s.log.Success("Fetched %s of %q at %s.", buildlog.Count(len(delivered.Outputs), "output"), asked.EnvName, describe(version))
	return Response{Version: version, Metadata: s.metadata(delivered, "", "")}, nil
}

// explainMissing is for a version whose state has gone. keys say where the state is.
func explainMissing(asked Version, keys string) *diagnose.Problem {
	problem := &diagnose.Problem{
		Summary: fmt.Sprintf("the environment %q does not exist in the backend", asked.EnvName),
		Advice:  fmt.Sprintf("It has been destroyed since this version, or the place in %s has changed.", keys),
	}
	if asked.LastModified != "" {
		problem.Summary = fmt.Sprintf("the environment %q does not exist in the bucket", asked.EnvName)
		problem.Advice += "\nIf this version is that of a destroy, give the get `action: destroy`."
	}
	return problem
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
