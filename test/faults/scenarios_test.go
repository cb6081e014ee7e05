package faults

import (
	"regexp"

	"terraform-resource/test/harness"
)

// scenario is one kind of put, and the world that it starts from.
type scenario struct {
	setUp  func(*world)
	params Map
	// want are the things that exist in the end.
	want []string
	// verify demands whatever else the put must have done.
	verify func(*world, *harness.Result)
}

var (
	planOnly = Map{"plan_only": true}
	planRun  = Map{"plan_run": true}
	destroy  = Map{"action": "destroy"}
	discard  = Map{"action": "discard", "plan_name": "3"}
)

func withPlan(w *world) {
	w.MustPut(things("a"))
	w.MustPut(planOnly)
}

func withNamedPlan(w *world) {
	w.MustPut(things("a"))
	w.MustPut(Map{"plan_only": true, "plan_name": "3"})
}

// onlyStateOnceDiscarded allows for a put that could not remove its plan, if it said so.
func onlyStateOnceDiscarded(w *world, r *harness.Result) {
	if _, remains := w.Stored(w.name + "-plan-3"); remains {
		r.Logs("a saved plan may remain|Error: ")
		w.MustPut(discard)
	}
	onlyState(w, r)
}

func onlyState(w *world, _ *harness.Result) { w.HoldsObjects(w.key()) }

var scenarios = map[string]scenario{
	"apply": {func(*world) {}, nil, []string{"a", "b"}, onlyState},
	"migration": {(*world).withLegacyState, nil, []string{"a", "b"}, func(w *world, _ *harness.Result) {
		harness.Contains(w.T, w.objects()[w.key()], "/hashicorp/null")
	}},
	"move": {(*world).withOldState, nil, []string{"a", "b"}, func(w *world, _ *harness.Result) {
		w.HoldsObjects(w.key(), "old/"+w.name+".tfstate.migrated")
	}},
	"plan_only": {func(w *world) { w.MustPut(things("a")) }, planOnly, []string{"a"}, func(w *world, r *harness.Result) {
		w.MustGet(r.Version).Wrote("plan.txt", `thing["b"] will be created`)
	}},
	"plan_run": {withPlan, planRun, []string{"a", "b"}, onlyState},
	"named plan_only": {withNamedPlan, Map{"plan_only": true, "plan_name": "4", "max_plan_age": "1ms"}, []string{"a"}, func(w *world, r *harness.Result) {
		w.MustGet(r.Version).Wrote("plan.txt", `thing["b"] will be created`)
		w.HoldsObjects(harness.S3Key(w.name+"-plan-4"), w.key())
	}},
	"named plan_run": {withNamedPlan, Map{"plan_run": true, "plan_name": "3"}, []string{"a", "b"}, onlyStateOnceDiscarded},
	"require_plan":   {withNamedPlan, Map{"require_plan": true}, []string{"a", "b"}, onlyStateOnceDiscarded},
	"discard":        {withNamedPlan, discard, []string{"a"}, onlyState},
	"destroy":        {withPlan, destroy, nil, func(w *world, _ *harness.Result) { w.HoldsObjects() }},
	"storage": {func(w *world) { w.UseStorage(); w.MustPut(things("a")) }, nil, []string{"a", "b"}, func(w *world, _ *harness.Result) {
		w.HoldsObjects("old/" + w.name + ".tfstate")
	}},
}

// withOldState leaves the thing "a" in the old bucket, for migrated_from_storage to move.
func (w *world) withOldState() {
	w.MustPut(things("a"))
	state, _ := w.Stored(w.name)
	w.S3.Delete(w.key())
	w.S3.Put("old/"+w.name+".tfstate", state)
	w.Source["migrated_from_storage"] = w.Bucket()
	w.Stored = func(string) ([]byte, bool) {
		if state, _ := w.S3.Get(w.key()); len(thingsIn(w.T, state)) > 0 {
			return state, true
		}
		return w.InBucket(w.name)
	}
}

// withLegacyState leaves the thing "a" under the provider address of Terraform 0.12.
func (w *world) withLegacyState() {
	w.edit("terraform_data", "null_resource")
	w.MustPut(things("a"))
	state, _ := w.Stored(w.name)
	legacy := regexp.MustCompile(`provider\[\\"[^"]+/null\\"\]`).ReplaceAll(state, []byte("provider.null"))
	if len(legacy) == len(state) {
		w.T.Fatalf("the state names no provider:\n%s", state)
	}
	w.S3.Delete(w.key()) // or the server keeps the checksum that OpenTofu stored with the old content
	w.S3.Put(w.key(), legacy)
}
