resource "terraform_data" "firewall" {
  input = { allow = [443] }
}

output "open_ports" {
  value = terraform_data.firewall.output.allow
}
