"""The Python SDK makes a storage account and a key vault. It names no endpoint."""

import os

from azure.identity import EnvironmentCredential
from azure.mgmt.keyvault import KeyVaultManagementClient
from azure.mgmt.resource import ResourceManagementClient
from azure.mgmt.storage import StorageManagementClient

assert os.environ["HTTPS_PROXY"].startswith("http://127.0.0.1:"), "run this under `sim serve --`"
assert os.environ["AZURE_AUTHORITY_HOST"].startswith("https://127.0.0.1:"), "run this under `sim serve --`"

login = (EnvironmentCredential(), os.environ["AZURE_SUBSCRIPTION_ID"])
ResourceManagementClient(*login).resource_groups.create_or_update("demo", {"location": "eastus"})

accounts = StorageManagementClient(*login).storage_accounts
account = {"location": "eastus", "kind": "StorageV2", "sku": {"name": "Standard_LRS"}}
assert accounts.begin_create("demo", "logs", account).result().primary_endpoints.blob.endswith(".invalid/")
assert len(accounts.list_keys("demo", "logs").keys) == 2

vaults = KeyVaultManagementClient(*login).vaults
properties = {"tenant_id": os.environ["ARM_TENANT_ID"], "sku": {"family": "A", "name": "standard"}, "access_policies": []}
vaults.begin_create_or_update("demo", "secrets", {"location": "eastus", "properties": properties}).result()
vaults.delete("demo", "secrets")
assert [vault.name for vault in vaults.list_deleted()] == ["secrets"]
vaults.begin_purge_deleted("secrets", "eastus").result()
print("ok: a storage account and a key vault")
