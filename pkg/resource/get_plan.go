package resource

import (
	"context"
	"fmt"
	"io"

	"terraform-resource/internal/files"
	"terraform-resource/pkg/internal/diagnose"
	"terraform-resource/pkg/internal/saved"
	"terraform-resource/pkg/internal/state"
	"terraform-resource/pkg/internal/store"
)

// getPlan writes the review files of a plan version. The outputs come too, since
// such a version can stay the latest for good.
func (s step) getPlan(ctx context.Context, plans store.Plans, asked Version, current *state.Snapshot, dir outputDir) (Response, error) {
	name := asked.EnvName
	if err := dir.writeOutputs(current, s.log); err != nil {
		return Response{}, err
	}
	stored, closePlan, err := s.loadPlan(ctx, plans, name)
	defer closePlan()
	if err != nil {
		return Response{}, err
	}
	checksum := asked.PlanChecksum
	if checksum == "" && stored != nil && stored.Manifest == nil { // the predecessor's older versions have none
		checksum = stored.Checksum
	}
	// It is written even for a plan that is gone: plan_run then refuses whatever took its place.
	if err := dir.write("plan_checksum", []byte(checksum)); err != nil {
		return Response{}, err
	}

	if why := whyNoReview(stored, checksum); why != "" {
		summary := fmt.Sprintf("this plan for %q %s", name, why)
		if s.config.OutputPlanfile {
			return Response{}, &diagnose.Problem{Summary: summary, Advice: "`output_planfile` cannot be served. Run the plan job again."}
		}
		s.log.Warnf("%s, so there are no review files; the outputs are the current ones.", summary)
		return Response{Version: asked, Metadata: s.metadata(current, "", "")}, nil
	}

	manifest, writeText := stored.Manifest, stored.WriteText
	if manifest == nil { // the predecessor saved it
		manifest, writeText = &saved.Manifest{}, writeNoText
		summary, err := stored.Summarize()
		if err != nil {
			return Response{}, err
		}
		// Our own plans were masked by their put, which knew the module's declarations.
		s.log.Secret(current.Secrets()...)
		manifest.Summary = summary.Masked(s.log.Redact)
	}
	if err := dir.writeReview(name, manifest.Summary, writeText); err != nil {
		return Response{}, err
	}
	if s.config.OutputPlanfile {
		if err := dir.stream("plan.json", stored.WriteJSON); err != nil {
			return Response{}, err
		}
	}
	s.log.Success("Fetched the plan for %q: %s.", name, manifest.Summary.Counts())
	return Response{Version: asked, Metadata: s.metadata(current, manifest.EngineVersion, manifest.Summary.Counts())}, nil
}

func whyNoReview(stored *saved.Plan, checksum string) string {
	switch {
	case stored == nil:
		return "has been applied or removed"
	case stored.Checksum != checksum:
		return "has been replaced by a later one"
	case !stored.HasJSON():
		return "was saved without its JSON form"
	}
	return ""
}

func writeNoText(w io.Writer) error {
	_, err := io.WriteString(w, "This plan was saved without its text. plan_summary.json lists what it changes.\n")
	return err
}

// loadPlan returns an environment's saved plan, or nil. The plan can be read until closePlan is called.
func (s step) loadPlan(ctx context.Context, plans store.Plans, name string) (_ *saved.Plan, closePlan func(), err error) {
	path := s.tools.Disk.Path("stored.plan")
	if found, err := plans.FetchPlan(ctx, name, path); !found {
		return nil, func() {}, err
	}
	file, err := files.Open(path)
	if err != nil {
		return nil, func() {}, err
	}
	stored, err := saved.Decode(file, s.config.PlanEncryptionKey)
	return stored, file.Close, err
}
