package backends

import (
	"encoding/base64"
	"math/rand/v2"
	"strings"
	"testing"

	"terraform-resource/internal/assert"
	"terraform-resource/internal/testenv"
	"terraform-resource/test/harness"
)

func onKubernetes(t *testing.T, engine testenv.Engine) (*harness.Resource, *testenv.Kubernetes) {
	p, namespace := on(t, "s3", engine), testenv.StartKubernetes(t)
	p.UseServer("kubernetes", namespace)
	p.Source["env_name"] = "staging"
	return p, namespace
}

// holdsOnlyDefault demands that nothing is left but what every init writes.
func holdsOnlyDefault(t *testing.T, namespace *testenv.Kubernetes) {
	t.Helper()
	assert.Equal(t, namespace.Objects(), []string{"tfstate-default-state", "lock-tfstate-default-state"})
}

func TestKubernetesLeaseWithoutSecret(t *testing.T) {
	harness.EachEngine(t, current, func(t *testing.T, engine testenv.Engine) {
		p, namespace := onKubernetes(t, engine)
		p.MustPut(Map{"action": "unlock", "lock_id": "theirs"}).Logs("was not locked")
		holdsOnlyDefault(t, namespace)

		release := namespace.HoldLease("staging", "theirs")
		p.Put(Map{"action": "unlock", "lock_id": "theirs"}).
			Fails("kubectl delete lease lock-tfstate-staging-state --namespace " + namespace.Namespace)

		run := p.StartPut(nil)
		run.WaitFor(`locked by alice@laptop \(init\).* Waiting|Error: `)
		release()
		run.Wait().Succeeds()
	})
}

func TestKubernetesNamesThatCannotFit(t *testing.T) {
	t.Parallel()
	p, namespace := onKubernetes(t, testenv.OpenTofu)
	longest := strings.Repeat("a", 63)
	for _, name := range []string{longest + "a", "Staging", "a_b", "a-", "a.-b"} {
		p.Put(Map{"env_name": name}).Fails("kubernetes backend cannot hold a workspace named", "`env_name`")
	}
	p.Ran()

	p.Put(Map{"env_name": longest[:59], "plan_only": true}).Fails(`plan for "a+" belongs in the workspace "a+-plan"`, "63 characters")
	holdsOnlyDefault(t, namespace)
	p.MustPut(Map{"env_name": longest})
}

// writeNoise gives the module a file that no compression makes smaller than size. A plan embeds it.
func writeNoise(p *harness.Resource, size int) {
	noise := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise) // it cannot fail
	p.Write("repo/noise.tf", "# "+base64.StdEncoding.EncodeToString(noise)+"\n")
}

func TestKubernetesPlanTooLarge(t *testing.T) {
	t.Parallel()
	p, namespace := onKubernetes(t, testenv.OpenTofu)
	const tooLarge = `^Error: the plan for "staging" is too large`
	writeNoise(p, 1100<<10)
	p.Put(Map{"plan_only": true}).Fails(tooLarge)
	holdsOnlyDefault(t, namespace)

	// An environment that was there before stays. A request this large is refused in other words.
	namespace.Put("staging", stateWith("", ""))
	writeNoise(p, 1600<<10)
	p.Put(Map{"plan_only": true, "lock_timeout": "0s"}).Fails(tooLarge)
	p.Holds("staging")
	p.Lacks("staging-plan")
}

func TestKubernetesStateTooLargeIsNotRetried(t *testing.T) {
	t.Parallel()
	p, _ := onKubernetes(t, testenv.OpenTofu)
	writeNoise(p, 1100<<10)
	p.Write("repo/large.tf", `
output "large" {
  value     = file("noise.tf")
  sensitive = true
}`)
	p.Put(nil).Fails("too large for a Kubernetes Secret", "errored.tfstate").LogsTimes(0, "trying again in")
}

func TestKubernetesPlanSplitByTerraform(t *testing.T) {
	t.Parallel()
	p, namespace := onKubernetes(t, testenv.Terraform)
	writeNoise(p, 1100<<10)
	p.MustPut(Map{"plan_only": true})
	harness.Contains(t, strings.Join(namespace.Objects(), " "), "tfstate-staging-plan-state-part-1")
	p.MustPut(Map{"plan_run": true})
	assert.Equal(t, namespace.Objects(),
		[]string{"tfstate-default-state", "tfstate-staging-state", "lock-tfstate-default-state", "lock-tfstate-staging-state"})
}
