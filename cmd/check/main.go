// Command check is /opt/resource/check of the Concourse resource type.
package main

import (
	"os"

	"terraform-resource/pkg/resource"
)

func main() { os.Exit(resource.RunCheck(os.Args[1:], os.Stdin, os.Stdout, os.Stderr)) }
