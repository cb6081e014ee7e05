terraform {
  backend "s3" {
    key = "storage.tfstate"
  }
}

variable "env_name" {
  type = string
}

resource "terraform_data" "storage" {
  input = "storage-${var.env_name}"
}

output "name" {
  value = terraform_data.storage.output
}
