package vars

import "testing"

func TestACommentNeverHidesAVariable(t *testing.T) {
	for text, line := range map[string]string{"# sizes\rn = 2\r\n": "1", "# header\n# sizes\rn = 2\r": "2"} {
		want := ":" + line + ": a line ends in a stray CR"
		mentions(t, refusal(t, build(t, fileMap{"f.tfvars": text}, "f.tfvars")), "f.tfvars"+want)
		mentions(t, refusal(t, build(t, fileMap{"f": text}, "f")), "f"+want)
		mentions(t, refusal(t, build(t, fileMap{"src/a.auto.tfvars": text})), "src/a.auto.tfvars"+want)
	}
}
