// The JavaScript SDK takes a scale set through its life. This is what one writes for
// Azure: it names no endpoint, and `sim serve --` leads it to the fake.
import assert from "node:assert/strict";
import { ComputeManagementClient } from "@azure/arm-compute";
import { NetworkManagementClient } from "@azure/arm-network";
import { ResourceManagementClient } from "@azure/arm-resources";
import { EnvironmentCredential } from "@azure/identity";

assert.match(process.env.HTTPS_PROXY ?? "", /^http:\/\/127\.0\.0\.1:/, "run this under `sim serve --`");
assert.match(process.env.AZURE_AUTHORITY_HOST ?? "", /^https:\/\/127\.0\.0\.1:/, "run this under `sim serve --`");

const account = [new EnvironmentCredential(), process.env.AZURE_SUBSCRIPTION_ID];
const { resourceGroups } = new ResourceManagementClient(...account);
const { virtualNetworks } = new NetworkManagementClient(...account);
const { virtualMachineScaleSets: sets, virtualMachineScaleSetVMs: instances } = new ComputeManagementClient(...account);
const location = "eastus";

async function powerStates() {
  const states = {};
  for await (const vm of instances.list("demo", "pool", { expand: "instanceView" })) {
    states[vm.instanceId] = vm.instanceView.statuses.at(-1).code.replace("PowerState/", "");
  }
  return states;
}

await resourceGroups.createOrUpdate("demo", { location });
const { subnets } = await virtualNetworks.beginCreateOrUpdateAndWait("demo", "vnet", {
  location,
  addressSpace: { addressPrefixes: ["10.0.0.0/16"] },
  subnets: [{ name: "nodes", addressPrefix: "10.0.0.0/24" }],
});
await sets.beginCreateOrUpdateAndWait("demo", "pool", {
  location,
  sku: { name: "Standard_D2s_v3", capacity: 2 },
  overprovision: false,
  upgradePolicy: { mode: "Manual" },
  virtualMachineProfile: {
    osProfile: { computerNamePrefix: "pool", adminUsername: "azureuser", adminPassword: "Made-up-passw0rd" },
    storageProfile: {
      imageReference: { publisher: "Canonical", offer: "ubuntu-24_04-lts", sku: "server", version: "latest" },
      osDisk: { createOption: "FromImage" },
    },
    networkProfile: {
      networkInterfaceConfigurations: [
        { name: "nic", primary: true, ipConfigurations: [{ name: "ip", subnet: { id: subnets[0].id } }] },
      ],
    },
  },
});
assert.deepEqual(await powerStates(), { 0: "running", 1: "running" });

await sets.beginUpdateAndWait("demo", "pool", { sku: { capacity: 3 } });
await instances.beginDeallocateAndWait("demo", "pool", "0");
await sets.beginDeleteInstancesAndWait("demo", "pool", { instanceIds: ["1"] });
assert.deepEqual(await powerStates(), { 0: "deallocated", 2: "running" });

await sets.beginDeleteAndWait("demo", "pool");
await assert.rejects(sets.get("demo", "pool"), { code: "ResourceNotFound" });
console.log("ok: a scale set's life");
