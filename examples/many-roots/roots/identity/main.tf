terraform {
  backend "s3" {
    key = "identity.tfstate"
  }
}

variable "env_name" {
  type = string
}

resource "terraform_data" "identity" {
  input = "identity-${var.env_name}"
}

output "name" {
  value = terraform_data.identity.output
}
