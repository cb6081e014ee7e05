// Command in is /opt/resource/in of the Concourse resource type.
package main

import (
	"os"

	"terraform-resource/pkg/resource"
)

func main() { os.Exit(resource.RunIn(os.Args[1:], os.Stdin, os.Stdout, os.Stderr)) }
