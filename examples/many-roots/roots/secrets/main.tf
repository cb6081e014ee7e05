terraform {
  backend "s3" {
    key = "secrets.tfstate"
  }
}

variable "env_name" {
  type = string
}

resource "terraform_data" "secrets" {
  input = "secrets-${var.env_name}"
}

output "name" {
  value = terraform_data.secrets.output
}
