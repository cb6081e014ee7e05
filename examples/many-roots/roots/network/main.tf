terraform {
  backend "s3" {
    key = "network.tfstate"
  }
}

variable "env_name" {
  type = string
}

resource "terraform_data" "network" {
  input = "network-${var.env_name}"
}

output "name" {
  value = terraform_data.network.output
}
