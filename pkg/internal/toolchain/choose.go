package toolchain

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/go-version"

	"terraform-resource/pkg/internal/diagnose"
	"terraform-resource/pkg/internal/module"
)

// Choose returns the engine for a put. It logs warnings and the progress of a
// download; the caller logs the choice.
func (t *Toolchain) Choose(ctx context.Context, r Request) (Engine, error) {
	file, err := findVersionFile(r)
	if err != nil {
		return Engine{}, err
	}
	kind := t.kind(r, file)
	var wanted demands
	if r.Required != nil {
		wanted = required(kind, r.Required(kind))
	}
	var pin demand
	switch {
	case r.Version != "":
		pin, err = engineVersion(r.Version)
	case file != nil:
		pin, err = file.demand(wanted)
	default:
		return t.resolve(ctx, kind, wanted.heededBy(kind))
	}
	if err != nil {
		return Engine{}, err
	}
	return t.resolve(ctx, kind, append(demands{pin}, wanted...).heededBy(kind))
}

// Exact returns the engine that made a saved plan.
func (t *Toolchain) Exact(ctx context.Context, kind Kind, text string) (Engine, error) {
	v, err := version.NewVersion(text)
	if err != nil || (kind != Terraform && kind != OpenTofu) {
		return Engine{}, &diagnose.Problem{
			Summary: fmt.Sprintf("the saved plan names an unknown engine, %q version %q", string(kind), text),
			Advice:  "Run the plan job again.",
		}
	}
	return t.resolve(ctx, kind, demands{{label: "made the saved plan", constraints: version.MustConstraints(version.NewConstraint(v.String()))}})
}

func engineVersion(text string) (demand, error) {
	pin, err := pinned(fmt.Sprintf("engine_version %q", text), strings.TrimSpace(text))
	if err != nil {
		return demand{}, &diagnose.Problem{
			Summary: pin.label + " is neither a version nor a constraint",
			Advice:  `Write a version such as "1.5.7" or a constraint such as "~> 1.5.0".`,
		}
	}
	return pin, nil
}

func (t *Toolchain) kind(r Request, file *versionFile) Kind {
	switch {
	case r.Kind != "":
		return r.Kind
	case file != nil:
		return file.kind
	case r.ModuleDir != "" && module.OnlyTofuFiles(r.ModuleDir):
		return OpenTofu
	case r.Required != nil && slices.ContainsFunc(r.Required(Terraform), isLanguageBlock): // Terraform refuses the block
		return OpenTofu
	}
	return t.defaultKind()
}

func isLanguageBlock(c module.Constraint) bool { return c.Language }

func (t *Toolchain) defaultKind() Kind {
	if t.has(Terraform) {
		return Terraform
	}
	return OpenTofu
}

// resolve returns the default engine, an installed one or a downloaded one,
// whichever first meets the demands. A pin, if there is one, stands first in them.
func (t *Toolchain) resolve(ctx context.Context, kind Kind, wanted demands) (Engine, error) {
	if err := wanted.check(kind); err != nil {
		return Engine{}, err
	}
	e, err := t.find(ctx, kind, wanted)
	if err != nil {
		return Engine{}, err
	}
	if !kind.supports(e.Version) {
		return Engine{}, tooOld(kind, e.String(), []string{e.Path})
	}
	if defect := kind.defect(e.Version); defect != "" {
		t.Log.Warnf("%s %s. Set `engine_version` to a later release.", e, defect)
	}
	return e, nil
}

func (t *Toolchain) find(ctx context.Context, kind Kind, wanted demands) (Engine, error) {
	isPinned := len(wanted) > 0 && !wanted[0].required
	standard, found := t.onPath(kind)
	if !found {
		return t.search(ctx, kind, wanted, kind.defaultRelease())
	}
	standard, err := t.identify(ctx, standard)
	if err != nil && (!isPinned || ctx.Err() != nil) {
		return Engine{}, err
	}
	// An old default is refused, not replaced, unless a pin says by what: a newer
	// engine upgrades state for good.
	if err != nil || (isPinned && !kind.supports(standard.Version)) {
		return t.search(ctx, kind, wanted, kind.defaultRelease())
	}
	ceilings := []*version.Version{standard.Version, kind.defaultRelease()}
	if !wanted.allow(standard.Version) {
		return t.search(ctx, kind, wanted, ceilings...)
	}
	if isPinned {
		standard.Reason = wanted[0].label
	}
	defect := kind.defect(standard.Version)
	if defect == "" || len(wanted) == 0 || wanted.only(kind) != nil {
		return standard, nil
	}
	// Defects are fixed in later releases, so here the default engine is no ceiling.
	better, err := t.search(ctx, kind, wanted, kind.defaultRelease())
	if err != nil {
		summary, _, _ := strings.Cut(err.Error(), "\n")
		t.Log.Warnf("%s", summary)
		return standard, ctx.Err()
	}
	t.Log.Printf("Passing over %s, which %s", standard, defect)
	return better, nil
}

// search looks beyond the default engine. So that a loose constraint does not
// float, it prefers releases no newer than a ceiling. The first ceiling is the default's version.
func (t *Toolchain) search(ctx context.Context, kind Kind, wanted demands, ceilings ...*version.Version) (Engine, error) {
	reason := wanted.reason(ceilings[0])
	only := wanted.only(kind)
	installed := t.installed(kind)
	v := only
	if v == nil {
		v = wanted.best(kind, versionsOf(installed), ceilings...)
	}
	for _, e := range installed {
		if e.Version.Equal(v) {
			e.Reason = reason
			if len(wanted) == 0 {
				e.Reason = "installed; none is on PATH"
			}
			return e, nil
		}
	}
	if only != nil {
		return t.fetch(ctx, kind, only, reason)
	}
	if release := kind.defaultRelease(); ceilings[0].Equal(release) && wanted.allow(release) {
		return t.fetch(ctx, kind, release, reason)
	}
	releases, err := t.releases(ctx, kind, reason)
	if err != nil {
		return Engine{}, err
	}
	if v := wanted.best(kind, releases, ceilings...); v != nil {
		return t.fetch(ctx, kind, v, reason)
	}
	offered := "offers no usable release"
	if newest := (demands{}).best(kind, releases); newest != nil {
		offered = "offers releases up to " + newest.String()
	}
	return Engine{}, &diagnose.Problem{
		Summary: fmt.Sprintf("no release of %s satisfies what is asked for", kind.Title()),
		Details: slices.Concat(wanted.labels(), t.inventory(kind), []string{t.origin(kind) + " " + offered}),
		Advice:  fmt.Sprintf("Loosen the constraint, or set `engine: %s` if you meant %s.", kind.other(), kind.other().Title()),
	}
}

// reason names the pin, else the first required_version that rules the default out.
func (ds demands) reason(standard *version.Version) string {
	if len(ds) == 0 {
		return "the default release"
	}
	for _, d := range ds {
		if !d.required || !d.allows(standard) {
			return d.label
		}
	}
	return ds[0].label
}

func versionsOf(engines []Engine) []*version.Version {
	versions := make([]*version.Version, len(engines))
	for i, e := range engines {
		versions[i] = e.Version
	}
	return versions
}
