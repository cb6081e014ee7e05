variable "env_name" {
  type = string
}

resource "terraform_data" "site" {
  input = "https://${var.env_name}.test.example.com"
}

output "url" {
  value = terraform_data.site.output
}
