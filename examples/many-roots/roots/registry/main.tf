terraform {
  backend "s3" {
    key = "registry.tfstate"
  }
}

variable "env_name" {
  type = string
}

resource "terraform_data" "registry" {
  input = "registry-${var.env_name}"
}

output "name" {
  value = terraform_data.registry.output
}
