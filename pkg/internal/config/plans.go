package config

import (
	"errors"
	"strconv"
	"strings"
	"time"
	"unicode"
)

// Plans says which saved plans a step is about.
type Plans struct {
	PlanName     string
	PlanNameFile string
	// MaxPlanAge is zero if there is no limit.
	MaxPlanAge time.Duration
}

// PlanBackend returns plan_backend_type and plan_backend_config in the place of a state's own.
func (s State) PlanBackend() State {
	return State{BackendType: s.PlanBackendType, BackendConfig: s.PlanBackendConfig, AllowLocalBackend: s.AllowLocalBackend}
}

// PlanName tidies a plan's name, which may be that of any branch. The error completes a sentence that starts with the key.
func PlanName(text string) (string, error) {
	name := strings.TrimSpace(text)
	switch {
	case name == "":
		return "", errors.New("is blank")
	case strings.ContainsFunc(name, unicode.IsControl):
		return "", errors.New("cannot hold a control character")
	case len(name) > 255:
		return "", errors.New("is longer than 255 bytes")
	}
	return name, nil
}

// age is a duration that may be in days. It needs its unit: a 30 that was meant
// as days and read as seconds would remove the plan of every open pull request.
func age(field *time.Duration) value {
	schema := func() schema {
		return either(schema{"type": "string", "pattern": `^([0-9]+d|([0-9.]+(ns|us|ms|s|m|h))+)$`})
	}
	return parsed("duration", "a time above zero with its unit, such as 12h or 7d", schema, func(text string) bool {
		text = strings.ReplaceAll(text, " ", "")
		number, inDays := strings.CutSuffix(text, "d")
		if days, err := strconv.ParseUint(number, 10, 32); inDays && err == nil {
			text = strconv.FormatUint(24*days, 10) + "h"
		}
		var err error
		*field, err = time.ParseDuration(text)
		return err == nil && *field > 0
	})
}

// validatePlans checks the keys that say which saved plan is meant, and where it is.
func (r *report) validatePlans(s *Settings) {
	r.validatePlanBackend(s.State)
	if s.PlanName != "" {
		var err error
		if s.PlanName, err = PlanName(s.PlanName); err != nil {
			r.fault(r.at("plan_name"), "%v", err)
		}
	}
	if r.verb != Put {
		return
	}
	if r.inParams("plan_name") && !r.inParams("plan_name_file") {
		s.PlanNameFile = ""
	}
	if !s.usesSavedPlans() {
		for _, name := range []string{"plan_name", "plan_name_file"} {
			if r.inParams(name) {
				r.fault(r.at(name), "needs plan_only, plan_run, require_plan or action: discard; without one the put would ignore the plan")
			}
		}
		s.PlanName, s.PlanNameFile = "", "" // under source they are defaults for other puts
	}
	if s.planOnly && (r.inParams("plan_backend_type") || r.inParams("plan_backend_config")) {
		r.warnings = append(r.warnings, "a get does not see this put's params, so it finds the plan only if plan_backend_type "+
			"and plan_backend_config are also in get_params; better, move them to source")
	}
}

func (s Settings) usesSavedPlans() bool {
	switch task := s.Task().(type) {
	case SavePlan, RunPlan, Discard:
		return true
	case Apply:
		return task.RequirePlan
	}
	return false
}

func (r *report) validatePlanBackend(s State) {
	if s.PlanBackendType == "" {
		// The type may stand under a put's params, where check and get cannot see it.
		if r.given("plan_backend_config") && r.verb == Put {
			r.fault(r.at("plan_backend_config"), "needs plan_backend_type; name the backend that holds the plans, such as s3 or gcs")
		}
		return
	}
	// The rules are those for the state's backend, under other names.
	asState := report{verb: r.verb, origin: map[string]string{"backend_type": r.at("plan_backend_type"), "backend_config": r.at("plan_backend_config")}}
	asState.validateBackend(s.PlanBackend())
	r.faults = append(r.faults, asState.faults...)

	plans := s.PlanBackend().StateOf("any")
	if _, single := SingleState(plans.BackendType, plans.BackendConfig); single {
		r.fault(r.at("plan_backend_type"), "names a backend that holds one state, but each plan needs a workspace; choose one such as s3 or gcs")
	}
}
