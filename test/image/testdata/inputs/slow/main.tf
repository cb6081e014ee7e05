variable "seconds" {
  default = 0
}

resource "null_resource" "finished" {}

resource "null_resource" "slow" {
  depends_on = [null_resource.finished]
  provisioner "local-exec" {
    interpreter = ["bash", "-c"]
    command     = "jq -rn '\"waiting \\(1 + 1)\"' && sleep ${var.seconds}"
  }
}

output "id" {
  value = null_resource.finished.id
}
