terraform {
  backend "s3" {
    bucket       = "example-states"
    key          = "dependent-roots/network.tfstate"
    region       = "us-east-1"
    use_lockfile = true
  }
}

resource "terraform_data" "subnet" {
  input = "10.0.1.0/24"
}

output "subnet" {
  value = terraform_data.subnet.output
}
