package resource_test

import (
	"context"
	"encoding/json"
	"io"
	"os"
	"strings"
	"testing"

	"terraform-resource/pkg/resource"
	"terraform-resource/test/harness"
)

// This file stands for a program that was written against the released API.
// If a change breaks it, that change breaks users too: add to the file, and change nothing in it.

var (
	_ func(context.Context, resource.Request, io.Writer) ([]resource.Version, error)        = resource.Check
	_ func(context.Context, resource.Request, string, io.Writer) (resource.Response, error) = resource.Get
	_ func(context.Context, resource.Request, string, io.Writer) (resource.Response, error) = resource.Put

	// Programs compare versions with == and use them as keys.
	_ map[resource.Version]bool
)

func TestReleasedTypes(t *testing.T) {
	version := resource.Version{
		EnvName: "staging", Serial: "1", Lineage: "l", LastModified: "m", PlanOnly: "true", PlanChecksum: "c",
	}
	const versionJSON = `{"env_name":"staging","serial":"1","lineage":"l","last_modified":"m","plan_only":"true","plan_checksum":"c"}`
	request := resource.Request{Source: json.RawMessage(`{"a":1}`), Params: json.RawMessage(`{"b":2}`), Version: version}
	response := resource.Response{Version: version, Metadata: []resource.Field{{Name: "n", Value: "v"}}}

	for _, c := range []struct{ got, want string }{
		{harness.EncodeJSON(t, request), `{"source":{"a":1},"params":{"b":2},"version":` + versionJSON + `}`},
		{harness.EncodeJSON(t, resource.Request{Source: request.Source}), `{"source":{"a":1}}`},
		{harness.EncodeJSON(t, response), `{"version":` + versionJSON + `,"metadata":[{"name":"n","value":"v"}]}`},
		{harness.EncodeJSON(t, resource.Version{EnvName: "staging"}), `{"env_name":"staging","serial":""}`},
	} {
		if c.got != c.want {
			t.Errorf("encoded as %s, want %s", c.got, c.want)
		}
	}
	destroyed := resource.Version{EnvName: "staging"}
	if !version.IsPlan() || version.IsDestroy() || destroyed.IsPlan() || !destroyed.IsDestroy() {
		t.Error("IsPlan or IsDestroy has changed its meaning")
	}
}

func TestReleasedPrograms(t *testing.T) {
	for name, run := range map[string]func([]string, *os.File, io.Writer, io.Writer) int{
		"check": resource.RunCheck, "in": resource.RunIn, "out": resource.RunOut,
	} {
		var stdout, stderr strings.Builder
		if status := run([]string{"--version"}, os.Stdin, &stdout, &stderr); status != 0 {
			t.Fatalf("%s ended with status %d:\n%s", name, status, &stderr)
		}
		harness.Matches(t, stdout.String(), `^terraform-resource `+name+` \S+\n$`)
	}
}
