package main

deny contains message if {
	some resource in input.resource_changes
	resource.change.after.input.public
	message := sprintf("%s must not be public", [resource.address])
}
