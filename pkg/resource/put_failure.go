package resource

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"terraform-resource/internal/fspath"
	"terraform-resource/pkg/internal/config"
	"terraform-resource/pkg/internal/diagnose"
	"terraform-resource/pkg/internal/store/backend"
)

// aftermath is the error of a put that had got somewhere. Any other error means that nothing was changed.
type aftermath struct {
	cause error
	// effect says what has changed, unless the cause says so itself.
	effect string
	// objects names what may exist without being in the state. It is said in either case.
	objects string
	// keptLock is a lock that was left on purpose, and unsettled is set if the state or the lock could not be put right.
	keptLock  *diagnose.Lock
	unsettled bool
}

func (a *aftermath) Error() string { return a.cause.Error() }

func (a *aftermath) Unwrap() error { return a.cause }

// withEffect says what had changed by the time of err. It is nil for nil.
func withEffect(err error, effect string) error {
	if err == nil {
		return nil
	}
	return &aftermath{cause: err, effect: effect}
}

// fail ends the log with what happened, what has changed, and what to do.
func (s session) fail(ctx context.Context, err error) error {
	after, gotSomewhere := errors.AsType[*aftermath](err)
	if !gotSomewhere {
		after = &aftermath{cause: err}
	}
	situation := s.situation()
	situation.Providers = s.installedProviders()
	_, situation.SavedPlan = s.config.Task().(config.RunPlan)
	problem := s.explain(ctx, after.cause, situation)

	effect := cmp.Or(problem.Effect, after.effect, nothingChanged)
	kind := diagnose.KindOf(problem)
	var advice string
	switch {
	case after.keptLock != nil:
		advice = "The state is still locked. Check for such objects, then remove the lock:\n\n" + diagnose.UnlockStep(s.name, after.keptLock.ID)
	case after.unsettled, errors.Is(problem, backend.ErrLockLeft):
	case kind.Died() || kind == diagnose.ProviderCrash || problem.Summary == diagnose.Aborted:
		effect += " No lock of this put remains."
	case kind == diagnose.MissingPath, errors.Is(problem, fs.ErrNotExist) && !gotSomewhere:
		advice = config.MountedInputs(s.buildDir)
	}
	if s.mark.backend != "" && strings.Contains(problem.Advice+advice, "action: unlock") {
		advice = joinLines(advice, "\nThat step also needs this put's `terraform_source` and backend settings, to find the same state.")
	}
	var name string
	if s.generated { // a failed put has no version, so this is the only place to learn it
		name = fmt.Sprintf("The environment's generated name is %q.", s.name)
	}
	problem.Effect = joinLines(effect, after.objects, name)
	problem.Advice = joinLines(problem.Advice, advice)
	return s.step.fail(problem)
}

func (s session) situation() diagnose.Situation { return s.tools.Labels.Situation(s.name) }

func joinLines(lines ...string) string {
	return strings.Join(slices.DeleteFunc(lines, func(line string) bool { return line == "" }), "\n")
}

// installedProviders maps the type of each provider that init installed to its version.
func (s session) installedProviders() map[string]string {
	dataDir := s.tools.Env.DataDir(fspath.Resolve(s.buildDir, s.config.TerraformSource))
	// They are in providers/ since Terraform 0.14 and in plugins/ before, as HOST/NAMESPACE/TYPE/VERSION.
	dirs, _ := filepath.Glob(filepath.Join(dataDir, "p*s", "*", "*", "*", "*"))
	versions := map[string]string{}
	for _, dir := range dirs {
		versions[filepath.Base(filepath.Dir(dir))] = filepath.Base(dir)
	}
	return versions
}
