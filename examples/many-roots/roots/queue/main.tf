terraform {
  backend "s3" {
    key = "queue.tfstate"
  }
}

variable "env_name" {
  type = string
}

resource "terraform_data" "queue" {
  input = "queue-${var.env_name}"
}

output "name" {
  value = terraform_data.queue.output
}
