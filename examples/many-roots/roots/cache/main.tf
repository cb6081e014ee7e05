terraform {
  backend "s3" {
    key = "cache.tfstate"
  }
}

variable "env_name" {
  type = string
}

resource "terraform_data" "cache" {
  input = "cache-${var.env_name}"
}

output "name" {
  value = terraform_data.cache.output
}
