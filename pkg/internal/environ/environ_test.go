package environ

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestAnEnvironmentNeverChanges(t *testing.T) {
	variables := map[string]string{"A": "1", "B": "2"}
	original := Of(variables)
	variables["A"] = "changed by the caller"
	derived := original.Set("C", "3").Without("B")

	if diff := cmp.Diff([]string{"A=1", "B=2"}, original.List()); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff([]string{"A=1", "C=3"}, derived.List()); diff != "" {
		t.Error(diff)
	}
}

func TestFlags(t *testing.T) {
	env := Of(map[string]string{
		"TF_CLI_ARGS":       "-lock=false",
		"TF_CLI_ARGS_plan":  `--lock -var 'greeting=a b' -concise`,
		"TF_CLI_ARGS_apply": "-parallelism=2",
	})
	flags := env.Flags("plan")
	if diff := cmp.Diff([]string{"-lock", "-var=greeting=a b", "-concise", "-lock=false"}, flags.Words()); diff != "" {
		t.Error(diff)
	}
	if flags.Bool("lock", true) || !flags.Bool("concise", false) || !flags.Bool("refresh", true) {
		t.Errorf("wrong switches in %v", flags)
	}
}

func TestWithOnlyFlagsKeepsTextAsText(t *testing.T) {
	flags := Flags{Valued("var", `a=it's "$HOME" \ `+"`id`; b")}
	env := Of(map[string]string{"TF_CLI_ARGS": "-json"}).WithOnlyFlags("state push", flags)
	if diff := cmp.Diff(flags, env.Flags("state push")); diff != "" {
		t.Error(diff)
	}
}

func TestFlagFaults(t *testing.T) {
	env := Of(map[string]string{"TF_CLI_ARGS": "-lock-timeout soon", "TF_CLI_ARGS_init": "'open", "OTHER": "'open"})
	want := []string{
		"env.TF_CLI_ARGS has a wrong value for -lock-timeout",
		"env.TF_CLI_ARGS_init is not a valid command line; check its quotes",
	}
	if diff := cmp.Diff(want, env.FlagFaults()); diff != "" {
		t.Error(diff)
	}
}
