variable "subnets" {
  type = list(string)
}

resource "terraform_data" "server" {
  input = cidrhost(var.subnets[1], 10)
}

output "address" {
  value = terraform_data.server.output
}
