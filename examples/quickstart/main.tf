# Needs no provider, so it runs without a download or a cloud account.

variable "env_name" {
  description = "Set by every put."
  type        = string
}

variable "greeting" {
  type = string
}

output "message" {
  value = "${var.greeting}, ${var.env_name}!"
}

output "ports" {
  value = { http = 80, https = 443 }
}
