package toolchain

import (
	"strings"
	"testing"
)

func TestReaders(t *testing.T) {
	for name, c := range map[string]struct {
		path, installed string
		request         Request
		want            string
		downloads       int
	}{
		"default, newer, other kind": {
			path: tf15 + tofu, installed: tf013 + tf15 + "terraform-1.9.8 " + tf115 + tofu,
			want: "Terraform; Terraform 1.15.5; Terraform 1.9.8; OpenTofu",
		},
		"the wanted kind first": {path: tf115, installed: tofu, request: Request{Kind: OpenTofu}, want: "OpenTofu 1.11.5; Terraform"},
		"only the other kind":   {path: tf115, request: Request{Kind: OpenTofu}, want: "Terraform"},
		"pinned": {
			path: tf115, installed: tf013 + tf15 + tofu, request: Request{Version: "1.5.7"},
			want: "Terraform 1.5.7; Terraform 1.15.5; OpenTofu 1.11.5",
		},
		"pinned to the default": {path: tf15, installed: tf15, request: Request{Version: "1.5.7"}, want: "Terraform 1.5.7"},
		"pinned and absent":     {path: tf013, request: Request{Version: "1.4.6"}, want: "Terraform 1.4.6", downloads: 1},
		"pinned and missing":    {path: tf115, request: Request{Version: "1.4.0"}, want: `cannot download Terraform 1.4.0 (engine_version "1.4.0"); Terraform`},
		"nothing installed":     {want: "OpenTofu 1.11.5", downloads: 1},
		"an old default":        {path: tf012, installed: tf012 + tf15, want: "Terraform; Terraform 1.5.7"},
		"only an old one":       {path: tf012, want: "Terraform; Terraform 0.12.31 is too old"},
	} {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t, c.path, c.installed)
			m.offer("terraform-1.4.6")
			var got []string
			for e, err := range m.Readers(t.Context(), c.request) {
				text := e.String()
				if err != nil {
					text = strings.FieldsFunc(err.Error(), func(r rune) bool { return r == '\n' || r == ':' })[0]
				}
				got = append(got, text)
			}
			if got := strings.Join(got, "; "); got != c.want || m.server.Downloads() != c.downloads {
				t.Errorf("after %d downloads\ngot  %s\nwant %s", m.server.Downloads(), got, c.want)
			}
		})
	}
}

func TestTheFirstReaderCostsNothing(t *testing.T) {
	m := newMachine(t, tf15+tofu, tf115)
	var first Engine
	for first = range m.Readers(t.Context(), Request{}) {
		break
	}
	if !strings.HasPrefix(first.Path, m.Env.Get("PATH")) || m.probes+m.server.Requests() != 0 {
		t.Errorf("%s after %d probes and %d requests", first.Path, m.probes, m.server.Requests())
	}
}
