package toolchain

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/go-version"

	"terraform-resource/pkg/internal/diagnose"
	"terraform-resource/pkg/internal/module"
)

// demand is one limit on the engine's version.
type demand struct {
	// label names it as the user wrote it.
	label       string
	constraints version.Constraints
	// pattern comes from a version file's `latest:REGEX`.
	pattern *regexp.Regexp
	// required marks a constraint of the module's, which engines match without
	// their pre-release suffix. Any other demand is a pin.
	required bool
	// inTerraformFile marks a required_version that is not in a .tofu file.
	inTerraformFile bool
}

type demands []demand

// pinned reads engine_version or the content of a version file.
func pinned(label, text string) (demand, error) {
	// Version managers take "1.5" for the series, where a constraint means 1.5.0.
	if v, err := version.NewVersion(text); err == nil && v.Prerelease() == "" && strings.Count(text, ".") < 2 {
		text = "~> " + text + ".0"
	}
	constraints, err := version.NewConstraint(text)
	return demand{label: label, constraints: constraints}, err
}

// required leaves out what the engine will reject in its own words.
func required(kind Kind, constraints []module.Constraint) demands {
	var all demands
	for _, c := range constraints {
		parsed, err := version.NewConstraint(c.Text)
		usable := err == nil && !slices.ContainsFunc(parsed, (*version.Constraint).Prerelease)
		switch {
		case c.Language && kind == OpenTofu:
			// Earlier releases refuse the block, whatever it allows.
			d := demand{label: "language block in " + c.File, required: true}
			d.constraints = version.MustConstraints(version.NewConstraint(">= " + firstWithLanguageBlock))
			if usable {
				d.label = fmt.Sprintf("language block with opentofu = %q in %s", c.Text, c.File)
				d.constraints = append(d.constraints, parsed...)
			}
			all = append(all, d)
		case !c.Language && usable:
			all = append(all, demand{
				label:           fmt.Sprintf("required_version %q in %s", c.Text, c.File),
				constraints:     parsed,
				required:        true,
				inTerraformFile: !strings.HasSuffix(strings.TrimSuffix(c.File, ".json"), ".tofu"),
			})
		}
	}
	return all
}

func (d demand) allows(v *version.Version) bool {
	if d.pattern != nil {
		return d.pattern.MatchString(v.String())
	}
	if d.required {
		v = v.Core()
	}
	return d.constraints.Check(v)
}

// heededBy drops each required_version of a .tf file, if the other demands leave only releases that ignore those.
func (ds demands) heededBy(kind Kind) demands {
	others := slices.DeleteFunc(slices.Clone(ds), func(d demand) bool { return d.inTerraformFile })
	oldest := Engine{Kind: kind, Version: others.lowest(kind.oldest())}
	if oldest.Features().LanguageBlock {
		return others
	}
	return ds
}

// mentions returns the versions that the demand spells out.
func (d demand) mentions() []*version.Version {
	var versions []*version.Version
	for _, c := range d.constraints {
		if v, err := version.NewVersion(strings.Trim(c.String(), "<>=!~ \t\r\n\f")); err == nil {
			versions = append(versions, v)
		}
	}
	return versions
}

func (ds demands) allow(v *version.Version) bool {
	return !slices.ContainsFunc(ds, func(d demand) bool { return !d.allows(v) })
}

func (ds demands) mention(v *version.Version) bool {
	return slices.ContainsFunc(ds, func(d demand) bool { return slices.ContainsFunc(d.mentions(), v.Equal) })
}

func (ds demands) labels() []string {
	var labels []string
	for _, d := range ds {
		labels = append(labels, d.label)
	}
	return labels
}

// lowest returns the first version from floor on that the constraints allow,
// whether or not it was ever released, or nil. That can only be floor, a version
// that they mention, or the one after, so no list of releases is needed.
func (ds demands) lowest(floor *version.Version) *version.Version {
	ds = slices.DeleteFunc(slices.Clone(ds), func(d demand) bool { return d.pattern != nil })
	edges := []*version.Version{floor}
	for _, d := range ds {
		for _, v := range d.mentions() {
			edges = append(edges, v, v.Core(), nextPatch(v))
		}
	}
	slices.SortFunc(edges, (*version.Version).Compare)
	for _, v := range edges {
		if !v.Core().LessThan(floor) && ds.allow(v) {
			return v
		}
	}
	return nil
}

func nextPatch(v *version.Version) *version.Version {
	s := v.Segments64()
	next, err := version.NewVersion(fmt.Sprintf("%d.%d.%d", s[0], s[1], s[2]+1))
	if err != nil {
		return v // the number overflowed
	}
	return next
}

// only returns the version that the demands leave when they leave just one.
func (ds demands) only(kind Kind) *version.Version {
	v := ds.lowest(kind.oldest())
	if v == nil || !ds.allow(v) || ds.lowest(nextPatch(v)) != nil {
		return nil
	}
	if v.Prerelease() != "" && ds.allow(v.Core()) {
		return nil
	}
	return v
}

// check finds demands that no supported release can meet.
func (ds demands) check(kind Kind) error {
	if ds.lowest(kind.oldest()) != nil {
		return nil
	}
	zero := version.Must(version.NewVersion("0.0.0"))
	if ds.lowest(zero) != nil {
		return tooOld(kind, "the version asked for", ds.conflicting(kind.oldest()).labels())
	}
	return &diagnose.Problem{
		Summary: fmt.Sprintf("no version of %s can satisfy all of these", kind.Title()),
		Details: ds.conflicting(zero).labels(),
		Advice:  "Change or remove one of them.",
	}
}

// conflicting drops each demand without which the rest are still impossible.
func (ds demands) conflicting(floor *version.Version) demands {
	for i := len(ds) - 1; i >= 0; i-- {
		if rest := slices.Delete(slices.Clone(ds), i, i+1); rest.lowest(floor) == nil {
			ds = rest
		}
	}
	return ds
}

func tooOld(kind Kind, what string, details []string) error {
	if kind == OpenTofu {
		return &diagnose.Problem{
			Summary: what + " is older than OpenTofu 1.6, its first release",
			Details: details,
			Advice:  "Set `engine: terraform`, or allow 1.6 or later.",
		}
	}
	return &diagnose.Problem{
		Summary: what + " is too old: this resource needs Terraform 0.13 or later, or OpenTofu",
		Details: details,
		Advice:  "Set `engine_version` to 0.13.7 or later, and let `required_version` allow it.\nState that an older Terraform wrote is migrated by the next put.",
	}
}

// best returns the newest of versions that the demands allow, or nil. It stays
// at or under the first of ceilings that leaves any, and passes over defective
// releases and pre-releases that nobody named.
func (ds demands) best(kind Kind, versions []*version.Version, ceilings ...*version.Version) *version.Version {
	fit := slices.DeleteFunc(slices.Clone(versions), func(v *version.Version) bool {
		return !kind.supports(v) || !ds.allow(v) || kind.defect(v) != "" || (v.Prerelease() != "" && !ds.mention(v))
	})
	if len(fit) == 0 {
		return nil
	}
	slices.SortFunc(fit, func(a, b *version.Version) int { return b.Compare(a) })
	for _, ceiling := range ceilings {
		if i := slices.IndexFunc(fit, ceiling.GreaterThanOrEqual); i >= 0 {
			return fit[i]
		}
	}
	return fit[0]
}

// Allows reports whether engine_version, if it is set, admits v.
func Allows(engineVersion string, v *version.Version) bool {
	pin, err := pinned("engine_version", engineVersion)
	return engineVersion == "" || err == nil && pin.allows(v)
}
