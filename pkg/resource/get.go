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
)

// Get writes the files of the requested version into dir. It writes nothing to the backend.
func Get(ctx context.Context, request Request, dir string, log io.Writer) (Response, error) {
	relay := buildlog.NewRelay(ctx, log)
	defer relay.Close()
	g := get{version: request.Version, files: files(dir)}
	defer g.cleanUp()
	err := g.begin(ctx, config.Get, request, "", relay)
	if err == nil {
		var response Response
		if response, err = g.run(ctx); err == nil {
			return response, nil
		}
	}
	return Response{}, g.fail(g.explain(ctx, err))
}

type get struct {
	step
	version Version
	files   files
	states  reader
}

func (g *get) run(ctx context.Context) (Response, error) {
	g.name = g.version.EnvName
	if err := g.files.write("name", []byte(g.name)); err != nil {
		return Response{}, err
	}
	// A plan to destroy is still a plan, with files to review.
	if g.version.IsDestroy() || g.Action == config.Destroy && !g.version.IsPlan() {
		return g.destroyed()
	}

	g.states = g.open()
	if err := g.states.Accepts(g.name); err != nil {
		return Response{}, err
	}
	current, err := g.read(ctx)
	switch {
	case err != nil:
		return Response{}, err
	case g.version.IsPlan():
		return g.plan(ctx, current)
	case current == nil && g.version.LastModified != "": // in `storage` mode a destroy's version looks like any other
		return g.destroyed()
	case current == nil:
		return Response{}, &diagnose.Problem{
			Summary: fmt.Sprintf("the environment %q does not exist in the backend", g.name),
			Advice:  "It has been destroyed since this version, or `backend_config` now points elsewhere.",
		}
	}

	version := versionOf(g.name, current)
	if err := g.compare(version); err != nil {
		return Response{}, err
	}
	if err := g.writeOutputs(current); err != nil {
		return Response{}, err
	}
	g.log.Success("Fetched %s of %q at %s.", plural(len(current.Outputs), "output"), g.name, describe(version))
	return Response{Version: version, Metadata: g.metadata(current, "", "")}, nil
}

func (g *get) destroyed() (Response, error) {
	g.log.Success("%q has been destroyed; wrote only its name.", g.name)
	return Response{Version: g.version, Metadata: []Field{}}, nil
}

func (g *get) read(ctx context.Context) (*state.Snapshot, error) {
	if !g.OutputStatefile {
		return g.states.Read(ctx, g.name, state.Outputs)
	}
	file := g.files.path("terraform.tfstate")
	current, err := g.states.Fetch(ctx, g.name, state.Outputs, file)
	if current == nil {
		return nil, err
	}
	return current, os.Chmod(file, fileMode)
}

// compare notices that a backend keeps only its latest state, whichever version is asked for.
func (g *get) compare(current Version) error {
	asked := g.version
	asked.Lineage = cmp.Or(asked.Lineage, current.Lineage) // very old versions have none
	if asked.Serial == current.Serial && asked.Lineage == current.Lineage && asked.LastModified == current.LastModified {
		return nil
	}
	moved := fmt.Sprintf("the state of %q has moved from %s to %s", g.name, describe(asked), describe(current))
	if asked.Lineage != current.Lineage {
		moved += " of another lineage"
	}
	if g.StrictVersion {
		_ = os.Remove(g.files.path("terraform.tfstate")) // there may be none
		return &diagnose.Problem{Summary: moved, Advice: "Only the latest state can be read. Run the job with the latest version, or unset `strict_version`."}
	}
	g.log.Warnf("%s; these are the current outputs.", moved)
	return nil
}

func describe(v Version) string {
	if v.LastModified != "" {
		return v.LastModified
	}
	return "serial " + v.Serial
}

func plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}
