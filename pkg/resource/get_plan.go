package resource

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"terraform-resource/pkg/internal/diagnose"
	"terraform-resource/pkg/internal/plan"
	"terraform-resource/pkg/internal/state"
)

// loadPlan returns the saved plan of the step's environment, or nil.
func (s *step) loadPlan(ctx context.Context, from reader) (*plan.Saved, error) {
	stored, err := from.LoadPlan(ctx, s.name)
	switch {
	case stored == nil:
		return nil, err
	case !bytes.HasPrefix(bytes.TrimSpace(stored), []byte("{")): // the predecessor's `storage` mode keeps the bare file
		return plan.Raw(stored), nil
	}
	return plan.Decode(stored, s.PlanEncryptionKey)
}

// summarizeStored reads the JSON that was saved with a plan.
func summarizeStored(saved *plan.Saved) (plan.Summary, error) {
	r, w := io.Pipe()
	defer r.Close()
	go func() { w.CloseWithError(saved.WriteJSON(w)) }()
	return plan.Summarize(r)
}

// plan writes the review files of a plan version. The outputs come too, since
// such a version can stay the latest for good.
func (g *get) plan(ctx context.Context, current *state.Snapshot) (Response, error) {
	if err := g.writeOutputs(current); err != nil {
		return Response{}, err
	}
	saved, err := g.loadPlan(ctx, g.states)
	if err != nil {
		return Response{}, err
	}
	checksum := g.version.PlanChecksum
	if checksum == "" && saved != nil && saved.Manifest == nil { // the predecessor's older versions have none
		checksum = saved.Checksum
	}
	// Even for a plan that is gone: plan_run then refuses whatever took its place.
	if err := g.files.write("plan_checksum", []byte(checksum)); err != nil {
		return Response{}, err
	}

	switch {
	case saved == nil:
		return g.withoutPlan(current, "has been applied or removed")
	case saved.Checksum != checksum:
		return g.withoutPlan(current, "has been replaced by a later one")
	case !saved.HasJSON():
		return g.withoutPlan(current, "was saved without its JSON form")
	}

	manifest := saved.Manifest
	if manifest == nil {
		manifest = &plan.Manifest{Text: "This plan was saved without its text. plan_summary.json lists what it changes.\n"}
		if manifest.Summary, err = summarizeStored(saved); err != nil {
			return Response{}, err
		}
	}
	summary, err := json.MarshalIndent(manifest.Summary, "", "  ")
	err = errors.Join(err,
		g.files.write("plan.txt", []byte(manifest.Text)),
		g.files.write("plan.md", manifest.Summary.Markdown(g.name, manifest.Text)),
		g.files.write("plan_summary.json", append(summary, '\n')))
	if err == nil && g.OutputPlanfile {
		err = g.files.stream("plan.json", saved.WriteJSON)
	}
	if err != nil {
		return Response{}, err
	}
	g.log.Success("Fetched the plan for %q: %s.", g.name, manifest.Summary.Counts())
	return Response{Version: g.version, Metadata: g.metadata(current, manifest.EngineVersion, manifest.Summary.Counts())}, nil
}

func (g *get) withoutPlan(current *state.Snapshot, why string) (Response, error) {
	summary := fmt.Sprintf("this plan for %q %s", g.name, why)
	if g.OutputPlanfile {
		return Response{}, &diagnose.Problem{Summary: summary, Advice: "`output_planfile` cannot be served. Run the plan job again."}
	}
	g.log.Warnf("%s, so there are no review files; the outputs are the current ones.", summary)
	return Response{Version: g.version, Metadata: g.metadata(current, "", "")}, nil
}
