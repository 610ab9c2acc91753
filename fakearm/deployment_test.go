package fakearm_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/azsim/azsim/fakearm"
)

const deployment = group + "/providers/Microsoft.Resources/deployments/d"

// deploying wraps a template as the Azure CLI does, after a name without quotes.
func deploying(template, parameters string) string {
	return `{"properties":{"mode":"Incremental","parameters":{` + parameters + `}, template:` + template + `}}`
}

const networkTemplate = "\uFEFF" + `{
	// The interfaces come first, and must be made last.
	"parameters": {
		"count": {"type": "int", "minValue": 1, "defaultValue": 2},
		"password": {"type": "secureString", "defaultValue": "[concat('made', '-up')]"},
		"public": {"type": "bool", "defaultValue": false},
	},
	"variables": {
		"subnet": "[resourceId('Microsoft.Network/virtualNetworks/subnets', 'net', variables('subnets')[1].name)]",
		"copy": [{"name": "subnets", "count": 2, "input": {
			"name": "[format('s{0}', copyIndex('subnets'))]",
			"properties": {"addressPrefix": "[concat('10.0.', copyIndex('subnets', 1),
				'.0/24')]"}}}]
	},
	"resources": [{
		"type": "Microsoft.Network/networkInterfaces", "apiVersion": "2024-05-01", "name": "[concat('nic', copyIndex())]",
		"location": "[resourceGroup().location]", "copy": {"name": "nics", "count": "[parameters('count')]", "mode": "serial"},
		"dependsOn": ["address"], /* whose condition is false */
		"tags": {"range": "[reference('net').addressSpace.addressPrefixes[0]]", "url": "https://a//b"},
		"properties": {"ipConfigurations": [{"name": "ip", "properties": {"subnet": {"id": "[variables('subnet')]"}}}]}
	}, {
		"condition": "[parameters('public')]", "type": "Microsoft.Network/publicIPAddresses", "apiVersion": "2024-05-01",
		"name": "address", "location": "eastus"
	}, {
		"type": "Microsoft.Network/virtualNetworks", "apiVersion": "2024-05-01", "name": "net", "location": "eastus",
		"properties": {"addressSpace": {"addressPrefixes": ["10.0.0.0/16"]}, "subnets": "[variables('subnets')]"}
	}, {
		"type": "Microsoft.Storage/storageAccounts", "apiVersion": "2023-05-01", "name": "logs", "location": "eastus",
		"kind": "StorageV2", "sku": {"name": "Standard_LRS"},
		"resources": [{"type": "blobServices/containers", "apiVersion": "2023-05-01", "name": "default/c", "dependsOn": ["logs"]}]
	}],
	"outputs": {
		"ADDRESSES": {"type": "array", "copy": {"count": "[parameters('count')]",
			"input": "[reference(concat('nic', copyIndex())).ipConfigurations[0].properties.privateIPAddress]"}},
		"KEYName": {"type": "string", "value": "[listKeys('logs', '2023-05-01').keys[0].keyName]"},
		"address": {"condition": "[parameters('public')]", "type": "string", "value": "[reference('address').ipAddress]"}
	}
}`

func TestADeploymentMakesItsResourcesInOrder(t *testing.T) {
	a := newAzure(t, fakearm.Options{})
	a.create(group, eastus)
	body := deploying(networkTemplate, `"count":{"value":3}`)
	a.post(deployment+"/validate", body).is(200).has("properties.validatedResources.#", "6")
	a.get(deployment).is(404)

	begun := a.put(deployment, body).is(201).state("Accepted").has("properties.parameters.password", `{"type":"SecureString"}`)
	a.advance(3 * time.Second)
	a.get(deployment).state("Running")
	a.put(deployment, body).refused(409, "DeploymentActive")
	begun.ends("Succeeded")
	a.get(deployment).state("Succeeded").has("properties.outputs",
		`{"addresses":{"type":"Array","value":["10.0.2.4","10.0.2.5","10.0.2.6"]},"keyName":{"type":"String","value":"key1"}}`)
	a.get(networks+"networkInterfaces/nic2").has("tags", `{"range":"10.0.0.0/16","url":"https://a//b"}`)
	a.get(account + "/blobServices/default/containers/c").is(200)
	a.get(networks + "publicIPAddresses/address").is(404)

	a.put(deployment, body).is(200).ends("Succeeded")
	a.delete(deployment).is(204)
	a.get(account).is(200)
}

func TestAFaultInOneResourceFailsTheDeploymentAndHoldsBackItsDependents(t *testing.T) {
	a := newAzure(t, fakearm.Options{})
	a.create(group, eastus)
	failure := a.inject(fakearm.Rule{Effect: fakearm.FailOperation, Type: "virtualNetworks", Code: "InternalServerError"})
	throttle := a.inject(fakearm.Rule{Effect: fakearm.Refuse, Type: "storageAccounts", Status: 429, Count: 2})
	a.put(deployment, deploying(networkTemplate, "")).ends("Failed").
		has("error.code", "DeploymentFailed").has("error.details.#.code", `["InternalServerError"]`)
	a.get(deployment).state("Failed").has("properties.error.details.0.target", networks+"virtualNetworks/net")
	a.get(networks+"networkInterfaces").has("value.#", "0")
	a.get(account).state("Succeeded")
	if failure.Hits() != 1 || throttle.Hits() != 2 {
		t.Errorf("the faults fired %d and %d times; want 1 and 2", failure.Hits(), throttle.Hits())
	}
}

func TestACanceledDeploymentStartsNothingMore(t *testing.T) {
	a := newAzure(t, fakearm.Options{})
	a.create(group, eastus)
	begun := a.put(deployment, deploying(networkTemplate, ""))
	a.advance(3 * time.Second)
	a.post(deployment+"/cancel", "").is(204)
	begun.ends("Canceled")
	a.get(networks + "virtualNetworks/net").state("Succeeded")
	a.get(networks+"networkInterfaces").has("value.#", "0")
}

func TestADeploymentToASubscriptionMakesAGroupAndNestsAnother(t *testing.T) {
	const template = `{"languageVersion": "2.0", "resources": {
		"group": {"type": "Microsoft.Resources/resourceGroups", "apiVersion": "2022-09-01", "name": "g", "location": "[deployment().location]"},
		"module": {"type": "Microsoft.Resources/deployments", "apiVersion": "2022-09-01", "name": "inner", "resourceGroup": "g",
			"dependsOn": ["group"], "properties": {"mode": "Incremental", "expressionEvaluationOptions": {"scope": "inner"},
				"parameters": {"name": {"value": "[toLower('ROUTES')]"}},
				"template": {"parameters": {"name": {"type": "string"}}, "resources": [{
					"type": "Microsoft.Network/routeTables", "apiVersion": "2024-05-01", "name": "[parameters('name')]", "location": "eastus"}],
					"outputs": {"group": {"type": "string", "value": "[resourceGroup().name]"}}}}}},
		"outputs": {"group": {"type": "string", "value": "[reference('module').outputs.group.value]"}}}`
	const outer = subscription + "/providers/Microsoft.Resources/deployments/outer"
	a := newAzure(t, fakearm.Options{})
	a.put(outer, `{"location":"eastus",`+deploying(template, "")[1:]).ends("Succeeded")
	a.get(outer).has("properties.outputs.group.value", "g")
	a.get(networks + "routeTables/routes").is(200)
}

// evaluating is a template whose one parameter has an expression as its default.
func evaluating(expression string) string {
	text, _ := json.Marshal("[" + expression + "]")
	return deploying(fmt.Sprintf(`{"resources":[],"parameters":{"p":{"defaultValue":%s}}}`, text), "")
}

func TestTemplateFunctions(t *testing.T) {
	a := newNetwork(t, fakearm.Options{NoThrottle: true})
	for _, test := range []struct{ expression, want string }{
		{"concat('it''s ', 1, true())", "it's 1True"},
		{"concat(createArray(1), array('a'), range(5, 2))", `[1,"a",5,6]`},
		{"IF(and(less(1, 2), not(empty('a'))), 'yes', div(1, 0))", "yes"},
		{"add(mul(int('3'), 4), mod(sub(9, 2), max(createArray(1, 4))))", "15"},
		{"format('{{{1}}}-{0}', 'a', 2)", "{2}-a"},
		{"toUpper(substring(replace(trim(' a-b-c '), '-', ''), 1, 2))", "BC"},
		{"join(skip(take(split('a,b;c,d', createArray(',', ';')), 3), 1), '+')", "b+c"},
		{"concat(first('xyz'), last(createArray(1, 2)), padLeft(7, 3, '0'), length('héé'))", "x20073"},
		{`union(json('{"a":{"b":1},"c":1}'), createObject('a', createObject('d', 2)))`, `{"a":{"b":1,"d":2},"c":1}`},
		{"union(createArray(1, 2), createArray(2, 3))", "[1,2,3]"},
		{
			"createArray(contains('abc', 'B'), contains(createObject('a', 1), 'A'), startsWith('abc', 'A'), indexOf('abc', 'C'))",
			"[false,true,true,2]",
		},
		{"coalesce(null(), tryGet(createObject(), 'a'), items(createObject('k', 'v'))[0]['key'])", "k"},
		{"base64ToString(base64('text'))", "text"},
		{"uri('https://a.test/b/c.json', uriComponent('d e'))", "https://a.test/b/d%20e"},
		{"createArray(length(uniqueString('a')), length(guid('a')), equals(guid('a'), guid('b')))", "[13,36,false]"},
		{"resourceId('s', 'r', 'A.B/c/d', 'e', 'f')", "/subscriptions/s/resourceGroups/r/providers/A.B/c/e/d/f"},
		{"resourceId('r', 'A.B/c', 'e')", subscription + "/resourceGroups/r/providers/A.B/c/e"},
		{"subscriptionResourceId('A.B/c', 'e')", subscription + "/providers/A.B/c/e"},
		{"extensionResourceId(resourceGroup().id, 'A.B/c', 'e')", group + "/providers/A.B/c/e"},
		{"providers('Microsoft.Compute', 'disks').apiVersions[0]", "2024-03-02"},
		{"concat(subscription().tenantId, environment().suffixes.storage)", fakearm.Tenant + "core.windows.net"},
		{"[literal", "[literal]"},
	} {
		a.post(deployment+"/validate", evaluating(test.expression)).is(200).has("properties.parameters.p.value", test.want)
	}
}

func TestNoExpressionOrQueryPanics(t *testing.T) {
	functions := strings.Fields(`if and min max div substring padLeft format split join take skip first last union concat range items
		contains indexOf createObject json resourceId extensionResourceId subscriptionResourceId copyIndex providers reference listKeys`)
	values := []string{
		"0", "-9223372036854775808", "9223372036854775807", "''", "'a/b'", "'{0}'", "null()", "createArray()", "createObject()",
	}
	words := strings.Fields(`| where extend project order by take count in has ( ) [ ] . , = == ' 'a' 0 name tags not or`)
	a := newNetwork(t, fakearm.Options{NoThrottle: true})
	rapid.Check(t, func(t *rapid.T) {
		for _, function := range functions {
			arguments := rapid.SliceOfN(rapid.SampledFrom(values), 0, 4).Draw(t, "arguments")
			a.post(deployment+"/validate", evaluating(function+"("+strings.Join(arguments, ",")+")"))
		}
		query := strings.Join(rapid.SliceOfN(rapid.SampledFrom(words), 0, 8).Draw(t, "query"), " ")
		for _, start := range []string{"Resources | ", "Resources | where "} {
			if got := a.post("/providers/Microsoft.ResourceGraph/resources", fmt.Sprintf(`{"query":%q}`, start+query)); got.body == "" {
				t.Errorf("no answer")
			}
		}
	})
}

func TestBadTemplatesAreRefusedWithTheirCauseAndMakeNothing(t *testing.T) {
	resources := func(definitions ...string) string {
		for i, members := range definitions {
			definitions[i] = `{"type":"Microsoft.Network/routeTables","apiVersion":"2024-05-01","location":"eastus",` + members + `}`
		}
		return deploying(`{"resources":[`+strings.Join(definitions, ",")+`]}`, "")
	}
	doubling := []string{`"v0":"x"`}
	for i := range 60 {
		doubling = append(doubling, fmt.Sprintf(`"v%d":["[variables('v%d')]","[variables('v%[2]d')]"]`, i+1, i))
	}
	a := newNetwork(t, fakearm.Options{NoThrottle: true})
	before := a.snapshot()
	for _, test := range []struct{ cause, body string }{
		{
			"does not model the template function cidrSubnet. This is in parameters.p",
			evaluating("if(true(), 1, cidrSubnet('10.0.0.0/8', 16, 0))"),
		},
		{"does not model the template function my.own", evaluating("my.own()")},
		{"does not model deployments in the mode Complete", strings.Replace(evaluating("1"), "Incremental", "Complete", 1)},
		{"cannot be parsed at its end", evaluating("concat('a'")},
		{"'not' needs a boolean as argument 1", evaluating("not(1)")},
		{"'substring' cannot take 9 characters", evaluating("substring('a', 0, 9)")},
		{"cannot divide by zero", evaluating("mod(1, 0)")},
		{"the property 'b' does not exist; there are a", evaluating("createObject('a', 1).b")},
		{"parameters.p refers to itself", evaluating("parameters('p')")},
		{"only in a resource's properties", evaluating("reference('a')")},
		{"give more than 64 MiB. This is in parameters", evaluating("padLeft('', 9000000000000)")},
		{"give more than 64 MiB. This is in variables", deploying(`{"resources":[],"variables":{`+strings.Join(doubling, ",")+`}}`, "")},
		{"has no parameter 'cuont'", deploying(networkTemplate, `"cuont":{"value":1}`)},
		{"not of type 'int'", deploying(networkTemplate, `"count":{"value":"1"}`)},
		{"below the minValue of 1", deploying(networkTemplate, `"count":{"value":0}`)},
		{"from 0 to 800. This is in resources[0]", deploying(networkTemplate, `"count":{"value":801}`)},
		{"'p' is not provided", deploying(`{"resources":[],"parameters":{"p":{"type":"int"}}}`, "")},
		{"circular dependency", resources(`"name":"a","dependsOn":["b"]`, `"name":"b","dependsOn":["a"]`)},
		{"'c' is not defined in the template", resources(`"name":"a"`, `"name":"b","dependsOn":["c"]`)},
		{"defined more than once", resources(`"name":"a"`, `"name":"A"`)},
		{"one part for each level", resources(`"name":"a/b"`)},
	} {
		got := a.put(deployment, test.body)
		if !slices.Contains([]int{400, 501}, got.status) || !strings.Contains(got.text("error.message"), test.cause) {
			t.Errorf("got %d %s; want %q", got.status, got.body, test.cause)
		}
	}
	if a.rest(); a.snapshot() != before {
		t.Error("a refused template changed something")
	}
}
