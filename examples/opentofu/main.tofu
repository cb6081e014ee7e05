variable "env_name" {
  type = string
}

resource "terraform_data" "bucket" {
  input = "assets-${var.env_name}"
}

output "bucket" {
  value = terraform_data.bucket.output
}
