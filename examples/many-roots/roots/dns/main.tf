terraform {
  backend "s3" {
    key = "dns.tfstate"
  }
}

variable "env_name" {
  type = string
}

resource "terraform_data" "dns" {
  input = "dns-${var.env_name}"
}

output "name" {
  value = terraform_data.dns.output
}
