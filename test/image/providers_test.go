//go:build image

package image

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"terraform-resource/internal/testenv"
	"terraform-resource/test/harness"
)

// installedProviders extends the image with install-providers, and puts from the result.
func installedProviders(t *testing.T, engine testenv.Engine) {
	prefix := "registry.terraform.io/hashicorp"
	if engine.Kind == testenv.OpenTofu.Kind {
		prefix = "registry.opentofu.org/hashicorp"
	}
	null := testenv.RealPackage(t, "null", "3.2.4")
	lock := fmt.Sprintf("provider %q {\n  version = %q\n  hashes = [%q]\n}\n", prefix+"/null", null.Version, null.ZH())
	context := t.TempDir()
	null.Pack(t, filepath.Join(context, "mirror"), prefix)
	harness.WriteFile(t, filepath.Join(context, ".terraform.lock.hcl"), lock)

	r := start(t, engine)
	r.Env["IMAGE"] = derive(t, context)
	r.Inputs = r.BuildDir()
	r.Write("slow/.terraform.lock.hcl", lock)
	put := r.MustPut(harness.Map{"terraform_source": "slow"})
	put.Logs(`Using ` + prefix + `/null 3.2.4 from /opt/providers`)
	put.Logs(`Using previously-installed hashicorp/null`)
	put.Logs(`(?m)^Applied "prod": 2 added`)
}

// derive builds testdata/derived on the image under test, and returns the name of the result.
func derive(t *testing.T, context string) string {
	name := fmt.Sprintf("localhost/terraform-resource-derived:%d", os.Getpid())
	builder, args := "buildah", []string{"build", "--pull-never"}
	switch os.Getenv("IMAGE_ROUTE") {
	case "docker":
		builder, args = "docker", []string{"build"}
	case "local":
		args = append(args, "--runtime", "runc", "--network", "host")
	}
	args = append(args, "--build-arg", "IMAGE", "--file", "testdata/derived/Dockerfile", "--tag", name, context)
	if output, err := exec.Command(builder, args...).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	t.Cleanup(func() { harness.Must(t, exec.Command(builder, "rmi", name).Run()) })
	return name
}
