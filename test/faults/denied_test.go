package faults

import (
	"maps"
	"strings"
	"testing"

	"terraform-resource/internal/testenv"
	"terraform-resource/pkg/resource"
)

func TestDeniedIsNeverAbsent(t *testing.T) {
	type trouble struct {
		engine        testenv.Engine
		pattern, kind string
		direct        bool
	}
	each(t, "unreachable listing-denied", map[string]trouble{
		"denied":              {testenv.Terraform, `LIST|env:`, "refused", true},
		"unreachable":         {testenv.OpenTofu, `LIST|env:`, "cut", true},
		"object-denied":       {testenv.OpenTofu, `env:`, "refused", true},
		"listing-denied":      {testenv.Terraform, `LIST`, "refused", false},
		"listing-denied-tofu": {testenv.OpenTofu, `LIST`, "refused", false},
		"listing-fails-1.5":   {testenv.Terraform15, `LIST`, "500", false},
	}, func(t *testing.T, c trouble) {
		w := newWorld(t, c.engine)
		applied := w.MustPut(nil)
		state, _ := w.Stored(w.name)
		w.S3.Put("old/staging.tfstate", state)
		before := w.objects()
		w.Source["direct_read"], w.Source["migrated_from_storage"] = c.direct, w.Bucket()
		w.fail(c.pattern, c.kind, 0)
		w.Proxy.Requests()

		const cause = "denied|did not answer"
		w.Check(resource.Version{}).Fails(cause)
		w.Get(applied.Version, nil, t.TempDir()).Fails(cause)
		result := w.Put(destroy).Fails(cause, "Nothing was changed")
		if requests := strings.Join(w.Proxy.Requests(), "\n"); strings.Contains(requests, "/old/") || !maps.Equal(before, w.objects()) {
			t.Fatalf("it fell back to the old bucket, or wrote:\n%s", requests)
		}
		w.has(result, "a", "b")
	})
}

func TestDeniedStorageIsNeverAbsent(t *testing.T) {
	t.Parallel()
	w := setUps["storage"](t)
	w.MustPut(nil)
	w.fail(".", "refused", 0)
	w.Check(resource.Version{}).Fails("could not list")
	w.has(w.Put(destroy).Fails("could not read", "Nothing was changed"), "a", "b")
}
