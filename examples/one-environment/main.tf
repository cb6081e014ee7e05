variable "env_name" {
  type = string
}

variable "replicas" {
  type = number
}

variable "database_password" {
  type      = string
  sensitive = true
}

resource "terraform_data" "database" {
  input = "db.${var.env_name}.example.com"
}

resource "terraform_data" "server" {
  count = var.replicas
  input = "web-${count.index}.${var.env_name}.example.com"
}

output "servers" {
  value = terraform_data.server[*].output
}

output "database_url" {
  value     = "postgres://app:${var.database_password}@${terraform_data.database.output}"
  sensitive = true
}
