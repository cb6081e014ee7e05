terraform {
  backend "s3" {
    key = "cluster.tfstate"
  }
}

variable "env_name" {
  type = string
}

resource "terraform_data" "cluster" {
  input = "cluster-${var.env_name}"
}

output "name" {
  value = terraform_data.cluster.output
}
