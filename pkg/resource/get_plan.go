package resource

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"terraform-resource/pkg/internal/diagnose"
	"terraform-resource/pkg/internal/plan"
	"terraform-resource/pkg/internal/saved"
	"terraform-resource/pkg/internal/state"
)

// openSource opens a file for as long as the step lasts.
func (s *step) openSource(path string) (*io.SectionReader, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	s.finally(func() { _ = file.Close() }) // only read from
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	return io.NewSectionReader(file, 0, info.Size()), nil
}

// loadPlan returns the saved plan of the step's environment, or nil.
func (s *step) loadPlan(ctx context.Context, from reader) (*saved.Plan, error) {
	file := s.tempFile("stored.plan")
	if found, err := from.FetchPlan(ctx, s.name, file); !found {
		return nil, err
	}
	stored, err := s.openSource(file)
	if err != nil {
		return nil, err
	}
	return saved.Decode(stored, s.PlanEncryptionKey)
}

// storedJSON reads the JSON that was saved with a plan.
func storedJSON(stored *saved.Plan) io.ReadCloser {
	r, w := io.Pipe()
	go func() { w.CloseWithError(stored.WriteJSON(w)) }()
	return r
}

func summarizeStored(stored *saved.Plan) (plan.Summary, error) {
	r := storedJSON(stored)
	defer r.Close()
	return plan.Summarize(r)
}

// plan writes the review files of a plan version. The outputs come too, since
// such a version can stay the latest for good.
func (g *get) plan(ctx context.Context, current *state.Snapshot) (Response, error) {
	if err := g.writeOutputs(current); err != nil {
		return Response{}, err
	}
	stored, err := g.loadPlan(ctx, g.states)
	if err != nil {
		return Response{}, err
	}
	checksum := g.version.PlanChecksum
	if checksum == "" && stored != nil && stored.Manifest == nil { // the predecessor's older versions have none
		checksum = stored.Checksum
	}
	// Even for a plan that is gone: plan_run then refuses whatever took its place.
	if err := g.files.write("plan_checksum", []byte(checksum)); err != nil {
		return Response{}, err
	}

	switch {
	case stored == nil:
		return g.withoutPlan(current, "has been applied or removed")
	case stored.Checksum != checksum:
		return g.withoutPlan(current, "has been replaced by a later one")
	case !stored.HasJSON():
		return g.withoutPlan(current, "was saved without its JSON form")
	}

	manifest, writeText := stored.Manifest, stored.WriteText
	if manifest == nil {
		manifest, writeText = &saved.Manifest{}, func(w io.Writer) error {
			_, err := io.WriteString(w, "This plan was saved without its text. plan_summary.json lists what it changes.\n")
			return err
		}
		if manifest.Summary, err = summarizeStored(stored); err != nil {
			return Response{}, err
		}
	}
	err = g.writeReview(manifest.Summary, writeText)
	if err == nil && g.OutputPlanfile {
		err = g.files.stream("plan.json", stored.WriteJSON)
	}
	if err != nil {
		return Response{}, err
	}
	g.log.Success("Fetched the plan for %q: %s.", g.name, manifest.Summary.Counts())
	return Response{Version: g.version, Metadata: g.metadata(current, manifest.EngineVersion, manifest.Summary.Counts())}, nil
}

func (g *get) writeReview(summary plan.Summary, writeText func(io.Writer) error) error {
	if err := g.files.stream("plan.txt", writeText); err != nil {
		return err
	}
	text, err := g.openSource(g.files.path("plan.txt"))
	if err != nil {
		return err
	}
	start, err := io.ReadAll(io.LimitReader(text, plan.MarkdownText))
	if err != nil {
		return err
	}
	return errors.Join(
		g.files.write("plan.md", summary.Markdown(g.name, string(start))),
		g.files.stream("plan_summary.json", func(w io.Writer) error {
			encoder := json.NewEncoder(w)
			encoder.SetEscapeHTML(false)
			encoder.SetIndent("", "  ")
			return encoder.Encode(summary)
		}))
}

func (g *get) withoutPlan(current *state.Snapshot, why string) (Response, error) {
	summary := fmt.Sprintf("this plan for %q %s", g.name, why)
	if g.OutputPlanfile {
		return Response{}, &diagnose.Problem{Summary: summary, Advice: "`output_planfile` cannot be served. Run the plan job again."}
	}
	g.log.Warnf("%s, so there are no review files; the outputs are the current ones.", summary)
	return Response{Version: g.version, Metadata: g.metadata(current, "", "")}, nil
}
