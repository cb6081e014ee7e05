package vars

import (
	"testing"

	"terraform-resource/internal/assert"
)

func TestEncryptedFilesHoweverSaved(t *testing.T) {
	const secret = "ENC[AES256_GCM,data:bWFj,iv:dXA=,tag:dGV4dA==,type:str]"
	const document = "v: " + secret + "\nsops:\n    mac: " + secret + "\n"
	for name, text := range map[string]string{
		"YAML":          document,
		"two documents": document + "---\n" + document,
		"one-line JSON": `{"data":"` + secret + `","sops":{"mac":"` + secret + `"}}`,
		"dotenv":        "v=" + secret + "\nsops_mac=" + secret + "\n",
		"one value":     secret + "\n",
	} {
		for saving, save := range savings {
			t.Run(name+" "+saving, func(t *testing.T) {
				in := build(t, fileMap{"f": save(text)}, "f")
				in.FromFiles = map[string]string{"v": "f"}
				mentions(t, refusal(t, in), "f: the file is encrypted by SOPS", "f: the file is encrypted by SOPS")
			})
		}
	}
}

func TestPlainFileMayEmbedAnEncryptedOne(t *testing.T) {
	const text = "v = <<EOT\nsops:\n  mac: ENC[AES256_GCM,data:bWFj]\nEOT\n"
	prepared := prepare(t, build(t, fileMap{"f.tfvars": text}, "f.tfvars"))
	assert.Equal(t, passed(t, prepared), `{"v":"sops:\n  mac: ENC[AES256_GCM,data:bWFj]\n"}`)
}
