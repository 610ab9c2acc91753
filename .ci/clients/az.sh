#!/bin/sh
# The Azure CLI's commands that deploy templates, with no set-up but that of `sim serve --`.
here=$(dirname "$0")
. "$here/common.sh"
export AZURE_CORE_OUTPUT=tsv AZURE_CORE_ONLY_SHOW_ERRORS=true AZURE_DEFAULTS_GROUP=demo
machine="--image Canonical:0001-com-ubuntu-server-jammy:22_04-lts-gen2:latest --admin-username azureuser --admin-password Made-up-passw0rd"

expect "group create" Succeeded az group create -n demo -l eastus --query properties.provisioningState
# shellcheck disable=SC2086
{
	expect "vm create" "VM running 10.0.0.4" az vm create -n vm $machine --query '[powerState, privateIpAddress]'
	expect "vmss create" Succeeded az vmss create -n pool $machine --instance-count 2 --query vmss.provisioningState
}
expect "vmss list-instances" 2 az vmss list-instances -n pool --query 'length(@)'
expect "network lb create" Succeeded az network lb create -n lb --sku Standard --query loadBalancer.provisioningState
expect "deployment group create" "10.1.0.0/24 10.1.1.0/24 10.1.2.0/24" \
	az deployment group create --template-file "$here/template.jsonc" --parameters subnets=3 --query properties.outputs.prefixes.value
expect "resource show" StorageV2 az resource show -n demologs --resource-type Microsoft.Storage/storageAccounts --query kind
az group delete -n demo --yes
expect "group delete" false az group exists -n demo
