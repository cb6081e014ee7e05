package vars

import "testing"

func TestDifferencesFromThePredecessor(t *testing.T) {
	for name, c := range map[string]struct {
		typ, file, text string
		want            []string
	}{
		"respelt strings":     {"list(string)", "f", "v:\n- 1.10\n- 1.1\n- Yes\n- TRUE\n- 012345670123\n", []string{"f:2: `v[0]`", "f:4: `v[2]`", "f:6: `v[4]`"}},
		"a JSON number":       {"string", "f.json", `{"v": 1.10}`, []string{"f.json:1: `v`"}},
		"an alias":            {"string", "f", "a: &a 1.10\nv: *a\n", []string{"f:1: `v`"}},
		"an earlier line":     {"string", "f", "v: 1.10\nv: '1.10'\n", nil},
		"rounded numbers":     {"any", "f", "v: [9007199254740993, 18446744073709551616, 0.1, 0.12345678901234567890]", []string{"`v[1]`", "`v[3]`"}},
		"equal readings":      {"any", "f", "v: [1.10, yes, 1e3, 007, 2024-01-02]", nil},
		"keys":                {"any", "f", "v: {80: a, 1.5: b, 'on': c, True: d, 1.23456789: e}", []string{"`v.True`", `v["1.23456789"]`}},
		"a dropped attribute": {"object({ a = string })", "f", "v: {a: x, other: 18446744073709551616}", nil},
		"a later merge":       {"any", "f", "v: {a: 1, b: 1, <<: {a: 1, b: 2}}", []string{"`v.b` wins over the `<<`"}},
		"a CRLF heredoc":      {"string", "f.tfvars", "a = 1\r\nv = <<EOT\r\nx\r\nEOT\r\n", []string{"f.tfvars:2: `v` has a heredoc"}},
		"another's heredoc":   {"string", "f.tfvars", "v = \"x\"\r\na = <<EOT\r\nx\r\nEOT\r\n", nil},
		"an HCL number":       {"number", "f.tfvars", "v = 18446744073709551616", nil},
	} {
		t.Run(name, func(t *testing.T) {
			prepared := prepare(t, build(t, fileMap{"src/main.tf": declare(c.typ), c.file: c.text}, c.file))
			mentions(t, prepared.Differences, c.want...)
		})
	}
}

func TestDifferencesOutsideVarFiles(t *testing.T) {
	in := build(t, fileMap{"src/main.tf": declare("string"), "src/terraform.tfvars.json": `{"v": 1.10}`})
	mentions(t, prepare(t, in).Differences)
	in.Feedback = raw(t, `{"v": 9007199254740993}`)
	mentions(t, prepare(t, in).Differences)
	in.SourceVars = raw(t, `{"v": 9007199254740993}`)
	mentions(t, prepare(t, in).Differences, "source.vars: `v` keeps all its digits")
	in.ParamsVars = raw(t, `{"v": 1.10}`)
	mentions(t, prepare(t, in).Differences)
}
