package main

import (
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// tool is one pinned program and the places that it can come from.
type tool struct {
	name, version string
	// group selects several tools at once. A tool without one is installed only by name.
	group string
	// paths are where it goes in the target directory: one file, hard-linked.
	paths []string
	// conda is its package on conda-forge, product its name on a vendor's
	// release site, and module its path for `go install`.
	conda, product, module string
}

// These tools are not one file each, and have their own ways to be installed.
const (
	postgres = "postgres"
	azurite  = "azurite"
)

var pins = []tool{
	engine("terraform", "terraform", "0.11.14"),
	engine("terraform", "terraform", "0.12.31"),
	engine("terraform", "terraform", "0.13.7"),
	engine("terraform", "terraform", "1.5.7"),
	engine("terraform", "terraform", "1.10.2"),
	engine("terraform", "terraform", "1.15.5"),
	engine("opentofu", "tofu", "1.9.1"),
	engine("opentofu", "tofu", "1.11.5"),
	provider("providers", "null", "2.1.2"),
	provider("providers", "null", "3.2.4"),
	provider("providers", "random", "2.3.0"),
	provider("providers", "random", "3.7.2"),
	provider("providers", "local", "2.5.3"),
	provider("providers", "archive", "2.7.1"),
	provider("providers", "time", "0.13.1"),
	provider("", "aws", "5.100.0"),
	{
		name: "golangci-lint", version: "2.12.2", group: "lint", paths: []string{"bin/golangci-lint"},
		conda: "golangci-lint", module: "github.com/golangci/golangci-lint/v2/cmd/golangci-lint",
	},
	{
		name: "conftest", version: "0.68.0", group: "checkers", paths: []string{"bin/conftest"},
		conda: "conftest", module: "github.com/open-policy-agent/conftest",
	},
	// ci/tasks/test.yml names this version too.
	{name: "terragrunt", version: "1.0.6", group: "wrappers", paths: []string{"bin/terragrunt"}, conda: "terragrunt"},
	{name: "consul", version: "1.7.3", group: "servers", paths: []string{"bin/consul"}, conda: "consul", product: "consul"},
	{
		name: "fake-gcs-server", version: "1.56.1", group: "servers", paths: []string{"bin/fake-gcs-server"},
		module: "github.com/fsouza/fake-gcs-server",
	},
	{name: postgres, version: "17", group: "servers", paths: []string{"postgres/bin/initdb", "postgres/bin/postgres"}, conda: "postgresql"},
	{name: azurite, version: "3.35.0", group: "servers", paths: []string{"azurite/bin/node", "azurite/bin/azurite-blob"}},
	{name: "etcd", version: "3.4.16", group: "servers", paths: []string{"bin/etcd"}, conda: "etcd"},
	// ci/tasks/test.yml names this version too.
	{name: "kube-apiserver", version: "1.34.3", group: "servers", paths: []string{"bin/kube-apiserver"}, conda: "kubernetes-server"},
}

func engine(kind, binary, version string) tool {
	return tool{name: kind, version: version, group: "engines", conda: kind, product: kind, paths: []string{filepath.Join("engines", kind, version, binary)}}
}

func provider(group, name, version string) tool {
	product := "terraform-provider-" + name
	t := tool{name: name, version: version, group: group, conda: product, product: product}
	for _, host := range []string{"registry.terraform.io", "registry.opentofu.org"} {
		t.paths = append(t.paths, filepath.Join("providers", host, "hashicorp", name, version, runtime.GOOS+"_"+runtime.GOARCH, product+"_v"+version))
	}
	return t
}

func (t tool) String() string { return t.name + "@" + t.version }

func (t tool) binary() string { return filepath.Base(t.paths[0]) }

func (t tool) answersTo(name string) bool {
	return name != "" && (name == t.group || name == t.name || name == t.String())
}

func selectors() []string {
	var names []string
	for _, t := range pins {
		for _, name := range []string{t.group, t.name} {
			if name != "" && !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	return append(names, "or NAME@VERSION for one pin")
}

func selectTools(names []string) ([]tool, error) {
	for _, name := range names {
		if !slices.ContainsFunc(pins, func(t tool) bool { return t.answersTo(name) }) {
			return nil, fmt.Errorf("no tool is called %q; choose from %s", name, strings.Join(selectors(), ", "))
		}
	}
	var wanted []tool
	for _, t := range pins {
		if slices.ContainsFunc(names, t.answersTo) || (len(names) == 0 && t.group != "") {
			wanted = append(wanted, t)
		}
	}
	return wanted, nil
}
