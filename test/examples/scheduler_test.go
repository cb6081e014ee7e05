package examples

import (
	"slices"
)

// The scheduler follows atc/scheduler in Concourse's source. Builds run one
// after another, but each has its inputs from the moment at which it would start.

// runNext runs the oldest build that has started, and returns nil if there is none.
func (p *player) runNext() *build {
	p.schedule()
	at := slices.IndexFunc(p.builds, func(b *build) bool { return b.outcome == started })
	if at < 0 {
		return nil
	}
	b := p.builds[at]
	b.outcome = b.run(step{Do: b.job.Plan})
	if b.outcome == succeeded {
		p.archiveAbandoned(b)
	}
	return b
}

// schedule starts each job that has a version under `trigger` which none of its builds has had.
func (p *player) schedule() {
	for _, active := range p.pipelines {
		for _, j := range active.Jobs {
			if active.archived || active.mustWait(j) {
				continue
			}
			inputs, complete := active.resolve(j)
			triggers := func(get step) bool { return get.Trigger && !active.hasHad(j, get.Get, inputs[get.Get]) }
			if complete && slices.ContainsFunc(gets(j.Plan), triggers) {
				active.startWith(j, inputs)
			}
		}
	}
}

// start starts a job of the first pipeline by hand.
func (p *player) start(name string) {
	p.t.Helper()
	p.pipelines[0].start(name)
}

// start starts a job by hand. It gets the newest inputs, whatever the person had in mind.
func (p *pipeline) start(name string) {
	p.t.Helper()
	j := find(p.t, "job "+name, p.Jobs, func(j job) bool { return j.Name == name })
	inputs, complete := p.resolve(j)
	if p.archived || p.mustWait(j) || !complete {
		p.t.Fatalf("%s/%s cannot start: archived %t, must wait %t, has its inputs %t", p.name, name, p.archived, p.mustWait(j), complete)
	}
	p.startWith(j, inputs)
}

func (p *pipeline) mustWait(j job) bool {
	return slices.ContainsFunc(p.builds, func(b *build) bool {
		return b.pipeline == p && b.outcome == started && j.waitsFor(b.job)
	})
}

func (p *pipeline) hasHad(j job, name string, v version) bool {
	return slices.ContainsFunc(p.buildsOf(j.Name), func(b *build) bool { return b.inputs[name] == v })
}

func (p *pipeline) buildsOf(name string) []*build {
	return slices.DeleteFunc(slices.Clone(p.builds), func(b *build) bool { return b.pipeline != p || b.job.Name != name })
}

// resolve chooses a version for each get of a job, and reports whether all have one.
func (p *pipeline) resolve(j job) (inputs map[string]version, complete bool) {
	inputs = map[string]version{}
	for _, get := range gets(j.Plan) {
		var chosen version
		if len(get.Passed) > 0 {
			chosen = p.newestPassed(j, get)
		} else {
			chosen = p.nextVersion(j, get)
		}
		if chosen == (version{}) {
			return nil, false
		}
		inputs[get.Get] = chosen
	}
	return inputs, true
}

// newestPassed takes the version from the newest good build of the upstream job that
// can serve every get which names that job. So those inputs all come from one build.
func (p *pipeline) newestPassed(j job, get step) version {
	for _, upstream := range slices.Backward(p.buildsOf(get.Passed[0])) {
		cannotServe := func(other step) bool {
			return slices.Equal(other.Passed, get.Passed) && upstream.passed(other.Get) == version{}
		}
		if upstream.outcome == succeeded && !slices.ContainsFunc(gets(j.Plan), cannotServe) {
			return upstream.passed(get.Get)
		}
	}
	return version{}
}

// nextVersion takes the newest version. With `version: every` it takes the one
// after the last that the job has had, so only a job's first build skips any.
func (p *pipeline) nextVersion(j job, get step) version {
	p.check(get.Get)
	known := p.versions[get.Get]
	if len(known) == 0 {
		return version{}
	}
	if get.Version == "every" {
		for at, v := range slices.Backward(known) {
			if p.hasHad(j, get.Get, v) {
				return known[min(at+1, len(known)-1)]
			}
		}
	}
	return known[len(known)-1]
}

// archiveAbandoned archives the pipelines that a job has set before, and that its latest good build has not.
func (p *player) archiveAbandoned(latest *build) {
	for _, child := range p.pipelines {
		if child.setBy != latest && slices.Contains(latest.pipeline.buildsOf(latest.job.Name), child.setBy) {
			child.archived = true
		}
	}
}
