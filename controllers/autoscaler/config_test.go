package autoscaler_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/azsim/azsim/controllers/autoscaler"
)

func lookupIn(variables map[string]string) func(string) (string, bool) {
	return func(name string) (string, bool) {
		value, ok := variables[name]
		return value, ok
	}
}

func TestParseConfig(t *testing.T) {
	tests := []struct {
		name, json string
		variables  map[string]string
		want       autoscaler.Config
	}{
		{
			name: "keys of other programs are ignored",
			json: `"loadBalancerSku": "Standard", "enableForceDelete": true, "getVmssSizeRefreshPeriod": 30`,
			want: autoscaler.Config{ForceDelete: true, SpotSizeLifetime: 30},
		},
		{
			name: "long lifetime keys and the old flexible key",
			json: `"vmssCacheTTLInSeconds": 5, "vmssVirtualMachinesCacheTTLInSeconds": 6, "enableVmssFlex": true`,
			want: autoscaler.Config{ListLifetime: 5, InstancesLifetime: 6, FlexibleNodes: true},
		},
		{
			name: "short lifetime keys win",
			json: `"vmssCacheTTL": 1, "vmssCacheTTLInSeconds": 5, "vmssVirtualMachinesCacheTTLInSeconds": 6, "vmssVmsCacheTTL": 2`,
			want: autoscaler.Config{ListLifetime: 1, InstancesLifetime: 2},
		},
		{
			name: "variables win unless they are empty",
			json: `"vmssCacheTTL": 1, "enableForceDelete": true, "location": "eastus"`,
			variables: map[string]string{
				"AZURE_VMSS_CACHE_TTL": "7", "AZURE_VMSS_VMS_CACHE_TTL": "8", "AZURE_GET_VMSS_SIZE_REFRESH_PERIOD": "9",
				"AZURE_ENABLE_FORCE_DELETE": "false", "AZURE_ENABLE_DETAILED_CSE_MESSAGE": "true",
				"ARM_CLIENT_CERT_PATH": "client.pfx", "LOCATION": "",
			},
			want: autoscaler.Config{
				ListLifetime: 7, InstancesLifetime: 8, SpotSizeLifetime: 9,
				DetailedCSEMessage: true, ClientCertPath: "client.pfx", Location: "eastus",
			},
		},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			got, err := autoscaler.ParseConfig([]byte(`{"subscriptionId": "s", "resourceGroup": "g", `+test.json+`}`),
				lookupIn(test.variables))
			if err != nil {
				t.Fatal(err)
			}
			test.want.SubscriptionID, test.want.ResourceGroup = "s", "g"
			if diff := cmp.Diff(test.want, got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestParseConfigRefuses(t *testing.T) {
	const target = `{"subscriptionId": "s", "resourceGroup": "g"`
	tests := []struct {
		json      string
		variables map[string]string
		want      string
	}{
		{json: `{"resourceGroup": "g"}`, want: "subscriptionId is required"},
		{variables: map[string]string{"ARM_SUBSCRIPTION_ID": "s"}, want: "resourceGroup is required"},
		{json: target + ",\n}", want: "line 2: invalid character"},
		{json: `[]`, want: "line 1: want a JSON object"},
		{json: target + ",\n\n" + `"vmssCacheTTL": "1m"}`, want: "line 3: vmssCacheTTL takes int, not string"},
		{json: target + `, "vmssVmsCacheJitter": -1}`, want: "vmssVmsCacheJitter is -1"},
		{json: target + `, "vmType": "standard"}`, want: `vmType "standard"`},
		{json: target + `, "cloud": "Mars"}`, want: `cloud "Mars"`},
		{json: target + `, "useManagedIdentityExtension": true, "useWorkloadIdentityExtension": true}`, want: "exclude each other"},
		{
			json: target + "}", variables: map[string]string{"AZURE_ENABLE_FORCE_DELETE": "yes"},
			want: "AZURE_ENABLE_FORCE_DELETE=yes: want true or false",
		},
		{json: target + "}", variables: map[string]string{"AZURE_VMSS_CACHE_TTL": "1m"}, want: "whole number of seconds"},
	}
	for _, test := range tests {
		_, err := autoscaler.ParseConfig([]byte(test.json), lookupIn(test.variables))
		if err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("ParseConfig(%s, %v) = %v; want %q", test.json, test.variables, err, test.want)
		}
	}
}

func TestParseGroup(t *testing.T) {
	if got, err := autoscaler.ParseGroup("0:10:workers"); err != nil || got != (autoscaler.Group{Name: "workers", Max: 10}) {
		t.Errorf("ParseGroup = %v, %v", got, err)
	}
	for _, text := range []string{"workers", "1:2", "1:2:", "a:2:workers", "1:b:workers", "-1:2:workers", "3:2:workers"} {
		if _, err := autoscaler.ParseGroup(text); err == nil {
			t.Errorf("ParseGroup(%q) succeeded", text)
		}
	}
}
