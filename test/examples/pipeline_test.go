package examples

import (
	"slices"

	"terraform-resource/pkg/resource"
	"terraform-resource/test/harness"
)

// pipeline is a config that has been set, with the versions of its resources.
type pipeline struct {
	config
	*player
	// name includes the instance vars, as in "roots/root:dns".
	name string
	// versions holds those of each resource, oldest first.
	versions map[string][]version
	// setBy is nil for the pipeline that fly has set.
	setBy    *build
	archived bool
}

// version is a version of a resource of any type, which fills in its own field.
type version struct {
	terraform resource.Version
	commit    *commit
	// number counts pull requests, ticks of the clock or uploads, from 1.
	number int
	// committed is the date of a pull request's last commit.
	committed int
	lock      lock
}

// set creates or replaces a pipeline.
func (p *player) set(name, text string, given harness.Map) *pipeline {
	parsed, err := parse(text, given)
	harness.Must(p.t, err)
	for _, declared := range parsed.ResourceTypes {
		p.pull(declared)
	}
	if !slices.ContainsFunc(p.pipelines, func(known *pipeline) bool { return known.name == name }) {
		p.pipelines = append(p.pipelines, &pipeline{player: p, name: name, versions: map[string][]version{}})
	}
	set := p.named(name)
	set.config, set.archived = parsed, false
	return set
}

// pull stands in for fetching an image, whose variables must resolve and whose tag must be pinned.
func (p *player) pull(i image) {
	fill(i.Source.Repository, p.credential)
	if i.Type != "registry-image" || fill(i.Source.Tag, p.credential) == "" {
		p.t.Fatalf("want a registry-image with a tag, not %+v", i)
	}
}

func (p *player) named(name string) *pipeline {
	p.t.Helper()
	return find(p.t, "pipeline "+name, p.pipelines, func(known *pipeline) bool { return known.name == name })
}

// resource returns a declaration with its source filled in.
func (p *pipeline) resource(name string) declaration {
	declared := find(p.t, "resource "+name, p.Resources, func(d declaration) bool { return d.Name == name })
	if !slices.Contains([]string{"git", "pool", "s3", "time"}, declared.Type) {
		find(p.t, "resource type "+declared.Type, p.ResourceTypes, func(i image) bool { return i.Name == declared.Type })
	}
	if declared.CheckEvery != "" && declared.CheckEvery != "never" {
		p.t.Fatalf("the player knows only `check_every: never`")
	}
	if declared.Pinned.Ref != "" && declared.Type != "git" {
		p.t.Fatalf("the player can pin only a git resource")
	}
	if declared.Type == "terraform" {
		declared.Source = filledSection(p.t, "source", declared.Source, p.credential)
	} else {
		declared.Source = fillMap(declared.Source, p.credential)
	}
	return declared
}

// check saves the versions that a resource reports when it is given its newest.
func (p *pipeline) check(name string) {
	declared := p.resource(name)
	var newest version
	if known := p.versions[name]; len(known) > 0 {
		newest = known[len(known)-1]
	}
	switch {
	case declared.CheckEvery == "never":
	case declared.Pinned.Ref != "":
		p.versions[name] = []version{{commit: p.repo.at(declared.Pinned.Ref)}}
	case declared.Type == "terraform":
		var found []version
		for _, v := range p.container(declared).Check(newest.terraform).Succeeds().Versions {
			found = append(found, version{terraform: v})
		}
		p.save(name, found...)
	default:
		p.save(name, p.standIn(declared.Type).check(declared.Source, newest)...)
	}
}

// save takes the versions of one check or put. If all are known, they keep their
// places. If any is new, they all move to the top, in the order given.
func (p *pipeline) save(name string, found ...version) {
	isNew := func(v version) bool { return !slices.Contains(p.versions[name], v) }
	if slices.ContainsFunc(found, isNew) {
		others := slices.DeleteFunc(p.versions[name], func(v version) bool { return slices.Contains(found, v) })
		p.versions[name] = append(others, found...)
	}
}
