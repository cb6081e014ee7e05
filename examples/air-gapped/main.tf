terraform {
  required_providers {
    random = {
      source  = "hashicorp/random"
      version = "~> 3.7"
    }
  }
}

resource "random_pet" "cluster" {
  prefix = "cluster"
}

output "cluster" {
  value = random_pet.cluster.id
}
