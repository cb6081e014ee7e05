terraform {
  backend "s3" {
    key = "monitoring.tfstate"
  }
}

variable "env_name" {
  type = string
}

resource "terraform_data" "monitoring" {
  input = "monitoring-${var.env_name}"
}

output "name" {
  value = terraform_data.monitoring.output
}
