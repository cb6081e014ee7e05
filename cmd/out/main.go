// Command out is /opt/resource/out of the Concourse resource type.
package main

import (
	"os"

	"terraform-resource/pkg/resource"
)

func main() { os.Exit(resource.RunOut(os.Args[1:], os.Stdin, os.Stdout, os.Stderr)) }
