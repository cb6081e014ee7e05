# Each thing is a file in $CLOUD, named after its key and its id.
variable "things" {
  type    = list(string)
  default = ["a", "b"]
}

# A command to run once every thing exists.
variable "afterwards" {
  default = ""
}

variable "note" {
  default = "none"
}

resource "terraform_data" "thing" {
  for_each = toset(var.things)

  provisioner "local-exec" {
    command = ": > $CLOUD/${each.key}.${self.id}"
  }

  provisioner "local-exec" {
    when    = destroy
    command = "test ! -e $FLAGS/indestructible && rm $CLOUD/${each.key}.${self.id}"
  }
}

resource "terraform_data" "afterwards" {
  count      = var.afterwards == "" ? 0 : 1
  depends_on = [terraform_data.thing]

  provisioner "local-exec" {
    command = var.afterwards
  }
}

output "note" {
  value = var.note
}
