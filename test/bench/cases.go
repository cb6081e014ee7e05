package main

import (
	"fmt"
	"time"

	"terraform-resource/test/harness"
)

// step is what a case measures.
type step int

const (
	check step = iota
	get
	noOp
	change
	planOnly
	planRun
)

type benchCase struct {
	name   string
	step   step
	module string
	// varFile, if set, holds more variables for our put.
	varFile harness.Map
	// newVersion gives a check no version, so the state is new to it.
	newVersion bool
	// azure keeps the states in azurerm, and not in s3.
	azure bool
	// file, if set, is the content of the module's file "text".
	file string
	// workspaces is how many others the backend holds.
	workspaces int
	latency    time.Duration
	// enginePath sets direct_read: false.
	enginePath bool
	// arrange, if set, adds to the case's world and returns its contenders.
	arrange func(*bench, []contender) []contender
	// storage keeps the state with `storage`, not in a backend.
	storage bool
	slow    bool
}

const small = `
variable "revision" { default = "first" }
resource "terraform_data" "one" { input = var.revision }
output "revision" { value = terraform_data.one.output }
`

// large returns a module whose state has about so many megabytes: each resource stores its text twice.
func large(megabytes int) string {
	return small + fmt.Sprintf(`
resource "terraform_data" "bulk" {
  count = 100
  input = format("%%0%dd", count.index)
}
`, megabytes*5000)
}

// withAWS loads the provider and calls no service.
const withAWS = small + `
provider "aws" {
  region                      = "us-east-1"
  access_key                  = "unused"
  secret_key                  = "unused"
  skip_credentials_validation = true
  skip_requesting_account_id  = true
  skip_metadata_api_check     = true
}
data "aws_iam_policy_document" "one" {
  statement { actions = ["s3:GetObject"] }
}
`

func cases(aws bool) []benchCase {
	const latency = 20 * time.Millisecond
	all := []benchCase{
		{name: "check", step: check, module: small},
		{name: "check, new version", step: check, module: small, newVersion: true},
		{name: "check, 5 MB", step: check, module: large(5)},
		{name: "check, 50 MB", step: check, module: large(50), slow: true},
		{name: "check, 1,000 workspaces", step: check, module: small, workspaces: 1000},
		{name: "check, +20 ms", step: check, module: small, latency: latency},
		{name: "get", step: get, module: small},
		{name: "get, 5 MB", step: get, module: large(5)},
		{name: "get, 50 MB", step: get, module: large(50), slow: true},
		{name: "get, +20 ms", step: get, module: small, latency: latency},
		{name: "azurerm: check", step: check, module: small, azure: true},
		{name: "azurerm: get", step: get, module: small, azure: true},
		{name: "no-op put", step: noOp, module: small},
		{name: "no-op put, 5 MB", step: noOp, module: large(5), slow: true},
		{name: "no-op put, 50 MB", step: noOp, module: large(50), slow: true},
		{name: "no-op put, 1,000 workspaces", step: noOp, module: small, workspaces: 1000, slow: true},
		{name: "no-op put, +20 ms", step: noOp, module: small, latency: latency, slow: true},
		{name: "put with changes", step: change, module: small},
		{name: "plan_only", step: planOnly, module: small},
		{name: "plan_run", step: planRun, module: small},
		{name: "engine path: check", step: check, module: small, enginePath: true},
		{name: "engine path: check, 50 MB", step: check, module: large(50), enginePath: true, slow: true},
		{name: "engine path: get", step: get, module: small, enginePath: true},
		{name: "engine path: no-op put", step: noOp, module: small, enginePath: true},
		{name: "engine path: plan_only", step: planOnly, module: small, enginePath: true},
		{name: "engine path: plan_run", step: planRun, module: small, enginePath: true},
	}
	if aws {
		all = append(all, benchCase{name: "AWS provider: no-op put", step: noOp, module: withAWS, slow: true}, imageCacheCase)
	}
	return all
}
