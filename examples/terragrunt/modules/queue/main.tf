variable "name" {
  type = string
}

variable "readers" {
  type = list(string)
}

resource "terraform_data" "queue" {
  input = "${var.name}, read by ${join(" and ", var.readers)}"
}

output "queue" {
  value = terraform_data.queue.output
}
