package plan

import (
	"strings"
	"testing"

	"terraform-resource/internal/assert"
)

func TestCompareChanges(t *testing.T) {
	resource := func(address, more, change string) string {
		return `{"address":"` + address + `","mode":"managed",` + more + `"change":{` + change + `}}`
	}
	changes := func(resources ...string) string { return `{"resource_changes":[` + strings.Join(resources, ",") + `]}` }
	create := func(value string) string { return resource("a.b", "", `"actions":["create"],"after":{"x":`+value+`}`) }
	const noOp, deletion = `"actions":["no-op"]`, `"actions":["delete"]`
	gone := `{"resource_drift":[` + resource("a.b", "", deletion) + `]}`
	long := `"` + strings.Repeat("x", 1<<20)
	changed := Differences{Changed: []string{"a.b"}}
	notReviewed := Differences{NotReviewed: []string{"a.b"}}

	for name, c := range map[string]struct {
		fresh, reviewed string
		want            Differences
	}{
		"what stays is left out":    {changes(create("1"), resource("c.d", "", noOp)), changes(create("1")), Differences{}},
		"a value":                   {changes(create("1")), changes(create("2")), changed},
		"a large number":            {changes(create("12345678901234567890")), changes(create("12345678901234567891")), changed},
		"the end of a long string":  {changes(create(long + `a"`)), changes(create(long + `b"`)), changed},
		"a move":                    {changes(resource("a.b", `"previous_address":"a.a",`, noOp)), changes(), notReviewed},
		"an import":                 {changes(resource("a.b", "", noOp+`,"importing":{"id":"1"}`)), changes(), notReviewed},
		"a deposed object":          {changes(resource("a.b", `"deposed":"00",`, deletion)), changes(resource("a.b", "", deletion)), changed},
		"less than was reviewed":    {changes(), changes(create("1")), Differences{OnlyReviewed: []string{"a.b"}}},
		"a refresh":                 {gone, gone, Differences{}},
		"a refresh is no deletion":  {changes(resource("a.b", "", deletion)), gone, changed},
		"an action of the provider": {`{"action_invocations":[{"address":"a.b"}]}`, `{}`, notReviewed},
	} {
		t.Run(name, func(t *testing.T) {
			fresh, err := ReadChangeSet(strings.NewReader(c.fresh))
			assert.Must(t, err)
			reviewed, err := ReadChangeSet(strings.NewReader(c.reviewed))
			assert.Must(t, err)
			assert.Equal(t, fresh.Compare(reviewed), c.want)
		})
	}
}
