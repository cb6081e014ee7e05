terraform {
  backend "s3" {
    key = "website.tfstate"
  }
}

variable "env_name" {
  type = string
}

resource "terraform_data" "website" {
  input = "website-${var.env_name}"
}

output "name" {
  value = terraform_data.website.output
}
