terraform {
  required_providers {
    local = { source = "hashicorp/local" }
    time  = { source = "hashicorp/time" }
  }
}

variable "cloud" {}

variable "linger" {
  default = "0s"
}

# Each creation draws a new name, as a cloud draws a new id.
resource "local_file" "a" {
  filename = "${var.cloud}/a.${uuid()}"
  content  = "a"
  lifecycle { ignore_changes = [filename] }
}

resource "time_sleep" "pause" {
  create_duration = "100ms"
  depends_on      = [local_file.a]
}

resource "local_file" "b" {
  filename   = "${var.cloud}/b.${uuid()}"
  content    = "b"
  depends_on = [time_sleep.pause]
  lifecycle { ignore_changes = [filename] }
}

resource "time_sleep" "linger" {
  create_duration = var.linger
  depends_on      = [local_file.b]
}
