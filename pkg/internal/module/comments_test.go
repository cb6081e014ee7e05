package module

import (
	"fmt"
	"testing"

	"terraform-resource/internal/assert"
)

func TestCommentHidingText(t *testing.T) {
	const none = 0
	for text, want := range map[string]int{
		"# a\rn = 1\r":              1,
		"// a\rn = 1\r\n":           1,
		"\uFEFF# a\rn = 1":          1,
		"# a\r\n# b\rn = 1\r":       2,
		"\n\nm = 1 # a\r\rn = 1\n":  3,
		"# a\r\nn = 1\r\n":          none,
		"# a\r\r\nn = 1 # b\r \r":   none,
		"/* a\rb */\nn = 1\n":       none,
		"s = <<E\n# a\rb\nE\n":      none,
		"s = \"# a\" /* \r b */ \n": none,
	} {
		t.Run(fmt.Sprintf("%q", text), func(t *testing.T) {
			line, found := CommentHidingText([]byte(text))
			assert.Equal(t, line, want)
			assert.Equal(t, found, want != none)
		})
	}
}

func TestCommentsAreCheckedOnlyInHCLThatIsLoaded(t *testing.T) {
	const hiding = "# a\rlocals {}\r"
	dir := fileMap{
		"main.tf": "", "main.tofu": hiding, "uncalled/main.tf": hiding,
		"a.tf.json": `{"locals": {"a": "${ # in a string"` + "\r}}",
	}.Write(t, t.TempDir())
	assert.Must(t, load(dir, Terraform).CheckComments(dir))
	assert.Mentions(t, load(dir, OpenTofu).CheckComments(dir), "  main.tofu:1\n")
}
