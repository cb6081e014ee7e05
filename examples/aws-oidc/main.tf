variable "env_name" {
  type = string
}

resource "terraform_data" "queue" {
  input = "orders-${var.env_name}"
}

output "queue" {
  value = terraform_data.queue.output
}
