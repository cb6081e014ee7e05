terraform {
  backend "s3" {
    bucket       = "example-states"
    key          = "dependent-roots/app.tfstate"
    region       = "us-east-1"
    use_lockfile = true
  }
}

data "terraform_remote_state" "network" {
  backend = "s3"
  config = {
    bucket = "example-states"
    key    = "dependent-roots/network.tfstate"
    region = "us-east-1"
  }
}

resource "terraform_data" "server" {
  input = cidrhost(data.terraform_remote_state.network.outputs.subnet, 10)
}

output "address" {
  value = terraform_data.server.output
}
