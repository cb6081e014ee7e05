package examples

import (
	"fmt"
	"regexp"
	"testing"

	"terraform-resource/internal/assert"
	"terraform-resource/test/harness"
)

// queue returns a change that adds one resource to the module of examples/pull-requests.
func queue(name, input string) files {
	return files{"examples/pull-requests/" + name + ".tf": fmt.Sprintf("resource \"terraform_data\" %q {\n  input = %s\n}\n", name, input)}
}

func reviewAndMerge(t *testing.T, p *player) {
	p.install("conftest")
	state := func() string { return p.state(p.worker.S3, "env:/production/pull-requests.tfstate") }

	// The first apply, too, needs a pull request.
	harness.Contains(t, p.expectOne("apply failed").log, "`require_plan`")
	first := p.pullRequests.open(queue("first", "1"))
	p.expect("plan succeeded")
	p.pullRequests.merge(first)
	p.expect("apply succeeded")

	billing := p.pullRequests.open(queue("billing", "2"))
	shipping := p.pullRequests.open(queue("shipping", `"$${user}"`))
	p.expect("plan succeeded", "plan succeeded")
	assert.Equal(t, []string{billing.status, shipping.status}, []string{"success", "success"})
	harness.Contains(t, billing.comment, "terraform_data.billing")
	harness.Contains(t, shipping.comment, "terraform_data.shipping")
	lacks(t, shipping.comment, "billing")
	harness.Contains(t, shipping.comment, `"$user"`) // the resource drops the braces, as the example warns

	// The plan of billing is not the newest, and is applied all the same.
	p.pullRequests.merge(billing)
	p.expect("apply succeeded")
	harness.Contains(t, state(), "billing")
	lacks(t, state(), "shipping")

	// The review of shipping still counts, but does not cover a push that follows its merge at once.
	p.pullRequests.merge(shipping)
	p.repo.push(queue("unreviewed", "4"))
	builds := p.expect("apply succeeded", "apply failed")
	harness.Contains(t, builds[1].log, "`require_plan`")
	harness.Contains(t, state(), "shipping")
	lacks(t, state(), "unreviewed")

	// The next pull request's plan shows what was refused, and its merge applies that too.
	next := p.pullRequests.open(queue("next", "5"))
	p.expect("plan succeeded")
	harness.Contains(t, next.comment, "terraform_data.unreviewed")
	p.pullRequests.merge(next)
	p.expect("apply succeeded")
	harness.Contains(t, state(), "unreviewed")

	// A pull request cannot get round the policy by deleting its rule.
	noRules := files{"examples/pull-requests/policy/public.rego": "package main\n"}
	public := p.pullRequests.open(queue("open", "{ public = true }").with(noRules))
	harness.Contains(t, p.expectOne("plan failed").log, "terraform_data.open must not be public")
	assert.Equal(t, public.status, "failure")
	assert.Equal(t, public.comment, "")
}

const approvedModule = "examples/plan-and-approve/main.tf"

func planAndApprove(t *testing.T, p *player) {
	first := approvalFor(t, p.expectOne("plan succeeded"), "orders-production")

	// The second plan has replaced the first, but its build has not passed, so the first link still works.
	p.repo.edit(approvedModule, "orders", "invoices")
	p.mishaps["task review"] = aborted
	p.expect("plan aborted")
	first.start("apply")
	harness.Contains(t, p.expectOne(first.name+"/apply failed").log, "plan_checksum_file")
	lacks(t, p.state(p.worker.S3, "env:/production/plan-and-approve.tfstate"), "terraform_data")

	p.start("plan")
	second := approvalFor(t, p.expectOne("plan succeeded"), "invoices-production")
	assert.Equal(t, first.archived, true)

	// The approval keeps to its commit, even if main has moved on and the next plan has not begun.
	p.repo.edit(approvedModule, "invoices", "unread")
	second.start("apply")
	applied := p.runNext()
	assert.Equal(t, applied.outcome, succeeded)
	harness.Contains(t, applied.read("production/outputs/queue"), "invoices-production")
}

var approvalLink = regexp.MustCompile(`start https://ci.example.com/teams/main/pipelines/approve/jobs/apply\?vars.checksum=%22(\w+)%22\n$`)

// approvalFor reads the plan in a build's log, and follows the link at its end.
func approvalFor(t *testing.T, planned *build, wantInPlan string) *pipeline {
	t.Helper()
	harness.Contains(t, planned.read("production/plan.txt"), wantInPlan)
	harness.Contains(t, planned.log, planned.read("production/plan.txt"))
	harness.Matches(t, planned.log, approvalLink.String())
	return planned.named("approve/checksum:" + approvalLink.FindStringSubmatch(planned.log)[1])
}
