package resource

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"terraform-resource/internal/files"
	"terraform-resource/pkg/internal/diagnose"
	"terraform-resource/pkg/internal/saved"
	"terraform-resource/pkg/internal/state"
	"terraform-resource/pkg/internal/store"
	"terraform-resource/pkg/internal/store/backend"
)

// getPlan writes the review files of a plan version. The outputs come too, since
// such a version can stay the latest for good.
func (s step) getPlan(ctx context.Context, plans store.Plans, workspace string, asked Version, current *state.Snapshot, dir outputDir) (Response, error) {
	name, planName := asked.EnvName, cmp.Or(s.config.PlanName, asked.PlanName)
	title := saved.Title(name, planName)
	if err := dir.writeOutputs(current, s.log); err != nil {
		return Response{}, err
	}
	stored, closePlan, err := s.loadPlan(ctx, plans, plans.PlanID(workspace, planName))
	defer closePlan()
	if err != nil && !errors.Is(err, backend.ErrOtherPlan) { // another root may have taken the place of a plan that has run
		return Response{}, err
	}
	checksum := asked.PlanChecksum
	switch byNameAlone := planName != asked.PlanName; {
	case byNameAlone && stored == nil: // Concourse would keep an empty answer for later builds
		return Response{}, noSavedPlan(name, planName)
	case byNameAlone:
		checksum = stored.Checksum
	case checksum == "" && stored != nil && stored.Manifest == nil: // the predecessor's older versions have none
		checksum = stored.Checksum
	}
	if planName != "" {
		if err := dir.write("plan_name", []byte(planName)); err != nil {
			return Response{}, err
		}
	}
	// It is written even for a plan that is gone: plan_run then refuses whatever took its place.
	if err := dir.write("plan_checksum", []byte(checksum)); err != nil {
		return Response{}, err
	}

	if why := whyNoReview(stored, checksum); why != "" {
		summary := fmt.Sprintf("this %s %s", title, why)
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
		current.TellSecrets(s.log.Secret)
		manifest.Summary = summary.Masked(s.log.Redact)
	}
	if err := dir.writeReview(headingOf(name, planName, manifest), manifest, writeText); err != nil {
		return Response{}, err
	}
	if s.config.OutputPlanfile {
		if err := dir.stream("plan.json", stored.WriteJSON); err != nil {
			return Response{}, err
		}
	}
	s.log.Success("Fetched the %s: %s.", title, manifest.Summary.Counts())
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

// loadPlan returns a saved plan, or nil. The plan can be read until closePlan is called.
func (s step) loadPlan(ctx context.Context, plans store.Plans, id saved.ID) (_ *saved.Plan, closePlan func(), err error) {
	path := s.tools.Disk.Path("stored.plan")
	if found, err := plans.FetchPlan(ctx, id, path); !found {
		return nil, func() {}, err
	}
	file, err := files.Open(path)
	if err != nil {
		return nil, func() {}, err
	}
	stored, err := saved.Decode(file, s.config.PlanEncryptionKey)
	return stored, file.Close, err
}
