package store

import (
	"context"
	"io"
	"os"
	"strings"

	"terraform-resource/internal/files"
	"terraform-resource/pkg/internal/saved"
)

// namedPlanSuffix is not planSuffix, since the object of a named plan could then be that of another environment's unnamed one.
const namedPlanSuffix = ".named-plan"

func planObject(id saved.ID) string {
	if id.Name == "" {
		return id.Environment + planSuffix
	}
	return id.Workspace() + namedPlanSuffix
}

func (*storage) PlanID(environment, name string) saved.ID {
	return saved.ID{Environment: environment, Name: name}
}

func (s *storage) FetchPlan(ctx context.Context, id saved.ID, file string) (bool, error) {
	o, err := s.bucket.Download(ctx, planObject(id), file)
	return err == nil && o.Exists(), err
}

// CanSavePlan always agrees: a plan has an object of its own.
func (s *storage) CanSavePlan(context.Context, saved.ID) error { return nil }

// SavePlan stores a plan in place of any other with its id. Unless it is named or encrypted, the
// object stays a plan file that the engine can apply, so that a pipeline can change back to the predecessor.
func (s *storage) SavePlan(ctx context.Context, id saved.ID, planFile saved.Source, encode func(io.Writer) error) error {
	if s.Encrypted() {
		s.Log.Warnf("with `storage`, OpenTofu's encryption does not cover the saved plan's review files; set `plan_encryption_key`.")
	}
	write := encode
	if s.Passphrase == "" && id.Name == "" {
		write = func(w io.Writer) error { return saved.Enclose(w, planFile, encode) }
	}
	file := s.Disk.Path("saved.plan")
	if err := files.Write(file, files.Private, write); err != nil {
		return err
	}
	return s.bucket.Upload(ctx, planObject(id), file)
}

func (s *storage) RemovePlan(ctx context.Context, id saved.ID) (bool, error) {
	if o, err := s.bucket.Stat(ctx, planObject(id)); !o.Exists() {
		return false, err
	}
	return true, s.bucket.Delete(ctx, planObject(id))
}

func (s *storage) NamedPlans(ctx context.Context, unnamed saved.ID) ([]saved.Label, error) {
	objects, err := s.bucket.List(ctx)
	if err != nil {
		return nil, err
	}
	var labels []saved.Label
	for _, o := range objects {
		workspace, isNamedPlan := strings.CutSuffix(o.Name, namedPlanSuffix)
		if environment, _ := saved.EnvironmentOf(workspace); !isNamedPlan || environment != unnamed.Environment {
			continue
		}
		label, err := s.label(ctx, o.Name)
		if err != nil {
			s.Log.Warnf("passing over %s, which cannot be read: %v", s.bucket.URL(o.Name), err)
		} else if label.Name != "" && planObject(s.PlanID(unnamed.Environment, label.Name)) == o.Name {
			labels = append(labels, label)
		}
	}
	return labels, ctx.Err()
}

func (s *storage) label(ctx context.Context, object string) (saved.Label, error) {
	path := s.Disk.Path("listed.plan")
	if o, err := s.bucket.Download(ctx, object, path); err != nil || !o.Exists() {
		return saved.Label{}, err
	}
	file, err := os.Open(path)
	if err != nil {
		return saved.Label{}, err
	}
	defer file.Close()
	return saved.ReadLabel(file)
}
