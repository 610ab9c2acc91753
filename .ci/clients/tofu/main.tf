terraform {
  required_providers {
    azurerm = { source = "registry.terraform.io/hashicorp/azurerm" }
  }
}

# The endpoint and the credentials come from ARM_* variables, as they would for Azure.
provider "azurerm" {
  features {
    # The fake has no data plane.
    storage {
      data_plane_available = false
    }
  }
}

variable "group" {
  type    = string
  default = "tofu-smoke"
}

variable "changed" {
  description = "Selects the second state of every resource."
  type        = bool
  default     = false
}

locals {
  tags     = { stage = var.changed ? "two" : "one" }
  group    = azurerm_resource_group.main.name
  location = azurerm_resource_group.main.location
}

resource "azurerm_resource_group" "main" {
  name     = var.group
  location = "East US"
  tags     = local.tags
}
