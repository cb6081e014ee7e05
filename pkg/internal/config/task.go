package config

// Task is what a put has been asked to do: Apply, SavePlan, RunPlan, Drift, Discard or Unlock.
type Task interface{ isTask() }

// Change says what a plan aims at, and what it may destroy on the way.
type Change struct {
	Action      Action
	Targets     []string
	Replace     []string
	Refresh     *bool
	Parallelism *int
	Protect     []string
	MaxDestroy  *int
	PlanChecks  []PlanCheck
}

// Apply plans and applies in one put. Its action is apply, destroy or refresh.
type Apply struct {
	Change
	DeleteOnFailure bool
	RequirePlan     bool
}

// SavePlan is plan_only.
type SavePlan struct{ Change }

// RunPlan is plan_run.
type RunPlan struct {
	Change
	DeleteOnFailure bool
	ChecksumFile    string
	OnChangedInputs InputPolicy
}

// Drift is `action: drift`.
type Drift struct {
	Change
	Ignore []string
}

// Discard is `action: discard`.
type Discard struct{}

// Unlock is `action: unlock`.
type Unlock struct{ LockID string }

func (Change) isTask()  {}
func (Discard) isTask() {}
func (Unlock) isTask()  {}

// Task returns the task of a valid put.
func (s Settings) Task() Task {
	// A failed destroy or refresh has made nothing that would need deleting.
	deleteOnFailure := s.deleteOnFailure && s.change.Action == ActionApply
	switch {
	case s.change.Action == ActionUnlock:
		return Unlock{LockID: s.lockID}
	case s.change.Action == ActionDiscard:
		return Discard{}
	case s.change.Action == ActionDrift:
		return Drift{Change: s.change, Ignore: s.driftIgnore}
	case s.planOnly:
		return SavePlan{s.change}
	case s.planRun:
		return RunPlan{Change: s.change, DeleteOnFailure: deleteOnFailure, ChecksumFile: s.planChecksumFile, OnChangedInputs: s.onChangedInputs}
	}
	return Apply{Change: s.change, DeleteOnFailure: deleteOnFailure, RequirePlan: s.requirePlan}
}

// RunsModule reports whether a put runs the engine in terraform_source.
func (s Settings) RunsModule() bool {
	return s.change.Action != ActionUnlock && s.change.Action != ActionDiscard
}

// needsModule reports whether a put reads terraform_source. An unlock or a discard does so only to find the backend.
func (s Settings) needsModule() bool { return s.RunsModule() || s.InModule() }

// AfterDestroy reports whether the params of a get say that it follows a destroy.
func (s Settings) AfterDestroy() bool { return s.change.Action == ActionDestroy }
