resource "azurerm_dns_zone" "main" {
  name                = "example.test"
  resource_group_name = local.group
}

resource "azurerm_dns_a_record" "www" {
  name                = "www"
  zone_name           = azurerm_dns_zone.main.name
  resource_group_name = local.group
  ttl                 = var.changed ? 60 : 300
  records             = ["192.0.2.1"]
}

resource "azurerm_private_dns_zone" "main" {
  name                = "example.internal"
  resource_group_name = local.group
}

resource "azurerm_storage_account" "main" {
  name                     = "smokelogs"
  resource_group_name      = local.group
  location                 = local.location
  account_tier             = "Standard"
  account_replication_type = "LRS"
  tags                     = local.tags
}
