package examples

import (
	"testing"

	"terraform-resource/internal/assert"
	"terraform-resource/internal/testenv"
	"terraform-resource/test/harness"
)

// TestPitfalls plays pipelines with a fault that shows under a real Concourse.
// If the player hid such a fault, the stories would prove nothing about it.
func TestPitfalls(t *testing.T) {
	cases := map[string]func(*testing.T){
		"an environment is left behind": environmentLeftBehind,
		"an input is not mounted":       inputNotMounted,
		"a pull request is passed over": pullRequestPassedOver,
	}
	if !testenv.Sampled() {
		cases["an old commit is applied"] = oldCommitApplied
		cases["an unread plan is applied"] = unreadPlanApplied
	}
	harness.Each(t, cases, func(t *testing.T, pitfall func(*testing.T)) { pitfall(t) })
}

func environmentLeftBehind(t *testing.T) {
	p := newPlayer(t, replace(t, example(t, "pool"), "        on_error: *clean-up\n", ""))
	p.mishaps["put pool"] = errored
	p.expect("add-environment errored")
	assert.Equal(t, len(p.worker.S3.Keys()), 1)
}

func inputNotMounted(t *testing.T) {
	const module, name = "terraform_source: repo/examples/drift\n", "      env_name:"
	text := replace(t, example(t, "drift"), "        params:\n          "+module, "")
	p := newPlayer(t, replace(t, text, name, "      "+module+name))
	failing := p.runNext()
	assert.Equal(t, failing.outcome, failed)
	harness.Contains(t, failing.log, "inputs:")
}

// pullRequestPassedOver is a limit of the pull-request resource, and also tries the remedy that the example gives.
func pullRequestPassedOver(t *testing.T) {
	p := newPlayer(t, example(t, "pull-requests"))
	p.install("conftest")
	older := p.pullRequests.open(queue("older", "1"))
	newer := p.pullRequests.open(queue("newer", "2"))
	p.expect("plan succeeded", "apply failed")
	backdated := p.pullRequests.open(queue("backdated", "3"))
	backdated.committed = older.committed
	p.expect()
	assert.Equal(t, []string{older.status, newer.status, backdated.status}, []string{"", "success", ""})

	p.pullRequests.amend(backdated)
	p.expect("plan succeeded")
	assert.Equal(t, []string{older.status, backdated.status}, []string{"", "success"})
}

func oldCommitApplied(t *testing.T) {
	const get = "- get: network\n"
	p := newPlayer(t, replace(t, example(t, "load-var"), get+"            passed: [network]\n", get))
	p.expect("network succeeded", "service succeeded")
	changeNetworkAndService(t, p)
	builds := p.expect("network succeeded", "service succeeded", "service succeeded")
	harness.Contains(t, builds[1].log, "The service is at 10.9.1.10\n")
}

func unreadPlanApplied(t *testing.T) {
	p := newPlayer(t, example(t, "aws-oidc"))
	p.start("plan")
	p.expect("plan succeeded")
	p.repo.edit("examples/aws-oidc/main.tf", "orders", "unread")
	p.start("plan")
	p.expect("plan succeeded")
	p.start("apply")
	harness.Contains(t, p.expectOne("apply succeeded").read("production/outputs/queue"), "unread-production")
}
