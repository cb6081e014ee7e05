terraform {
  backend "s3" {
    key = "database.tfstate"
  }
}

variable "env_name" {
  type = string
}

resource "terraform_data" "database" {
  input = "database-${var.env_name}"
}

output "name" {
  value = terraform_data.database.output
}
