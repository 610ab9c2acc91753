//go:build ignore

// This program writes zz_generated.models.json from the source of the Azure SDK for Go. It reads
// the modules and does not import them, so they need not be dependencies.
package main

import (
	"encoding/json"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

const sdk = "github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/"

// source is the module of one provider.
type source struct {
	namespace, module, apiVersion string
	// resources are the names of the models of the types that the fake models.
	resources map[string]string
}

var sources = []source{{
	"Microsoft.Compute", "compute/armcompute/v9@v9.0.0", "2026-04-01", map[string]string{
		"availabilitySets":                        "AvailabilitySet",
		"disks":                                   "Disk",
		"virtualMachines":                         "VirtualMachine",
		"virtualMachines/extensions":              "VirtualMachineExtension",
		"virtualMachineScaleSets":                 "VirtualMachineScaleSet",
		"virtualMachineScaleSets/extensions":      "VirtualMachineScaleSetExtension",
		"virtualMachineScaleSets/virtualMachines": "VirtualMachineScaleSetVM",
	},
}, {
	"Microsoft.Network", "network/armnetwork/v8@v8.0.0", "2025-03-01", map[string]string{
		"applicationSecurityGroups":              "ApplicationSecurityGroup",
		"bastionHosts":                           "BastionHost",
		"loadBalancers":                          "LoadBalancer",
		"loadBalancers/backendAddressPools":      "BackendAddressPool",
		"loadBalancers/inboundNatRules":          "InboundNatRule",
		"natGateways":                            "NatGateway",
		"networkInterfaces":                      "Interface",
		"networkSecurityGroups":                  "SecurityGroup",
		"networkSecurityGroups/securityRules":    "SecurityRule",
		"privateEndpoints":                       "PrivateEndpoint",
		"publicIPAddresses":                      "PublicIPAddress",
		"publicIPPrefixes":                       "PublicIPPrefix",
		"routeTables":                            "RouteTable",
		"routeTables/routes":                     "Route",
		"virtualNetworks":                        "VirtualNetwork",
		"virtualNetworks/subnets":                "Subnet",
		"virtualNetworks/virtualNetworkPeerings": "VirtualNetworkPeering",
	},
}, {
	"Microsoft.ContainerService", "containerservice/armcontainerservice/v9@v9.0.0", "2026-01-01", map[string]string{
		"managedClusters":            "ManagedCluster",
		"managedClusters/agentPools": "AgentPool",
	},
}}

// provider is the generated form of the type of that name in schema.go.
type provider struct {
	Source     string                       `json:"generatedFrom"`
	APIVersion string                       `json:"apiVersion"`
	Types      []string                     `json:"types"`
	Resources  map[string]string            `json:"resources"`
	Objects    map[string]map[string]string `json:"objects"`
	Enums      map[string][]string          `json:"enums"`
}

// module is what the source of a module declares, by the names of its Go types.
type module struct {
	structs map[string]*ast.StructType
	members map[string]map[string]string // JSON names, by field
	enums   map[string][]string
}

var (
	marshaller = regexp.MustCompile(`(?s)func \(\w+ (\w+)\) MarshalJSON\(\).*?\n}`)
	member     = regexp.MustCompile(`\(objectMap, "([^"]+)", \w+\.(\w+)`)
	constant   = regexp.MustCompile(`(?m)^\t\w+ +(\w+) = "([^"]*)"$`)
	// The SDK's list of sizes is years out of date, and clients send states back as they read them.
	notEnumerations = []string{"VirtualMachineSizeTypes", "ProvisioningState"}
)

func main() {
	providers := map[string]*provider{}
	for _, s := range sources {
		providers[s.namespace] = s.read()
	}
	text := must(json.MarshalIndent(providers, "", "\t"))
	// One line for each model keeps the file short, and its changes readable.
	text = regexp.MustCompile(`\n\t{4}|\n\t{3}([}\]])`).ReplaceAll(text, []byte("$1"))
	if err := os.WriteFile("zz_generated.models.json", append(text, '\n'), 0o644); err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func (s source) download() string {
	command := exec.Command("go", "mod", "download", "-json", sdk+s.module)
	command.Dir, command.Stderr = os.TempDir(), os.Stderr // outside the module, so that go.sum stays as it is
	var downloaded struct{ Dir string }
	if err := json.Unmarshal(must(command.Output()), &downloaded); err != nil {
		log.Fatal(err)
	}
	return downloaded.Dir
}

func (s source) read() *provider {
	dir := s.download()
	p := &provider{
		Source: sdk + s.module, APIVersion: s.apiVersion, Resources: s.resources,
		Objects: map[string]map[string]string{}, Enums: map[string][]string{},
	}
	topLevel := regexp.MustCompile(`(?i)urlPath := "[^"]*?/providers/` + s.namespace + `/(\w+)`)
	for _, client := range must(filepath.Glob(filepath.Join(dir, "*_client.go"))) {
		for _, match := range topLevel.FindAllSubmatch(must(os.ReadFile(client)), -1) {
			p.Types = append(p.Types, strings.ToLower(string(match[1])))
		}
	}
	slices.Sort(p.Types)
	p.Types = slices.Compact(p.Types)
	m := readModule(dir)
	for _, model := range s.resources {
		m.describe(ast.NewIdent(model), p)
	}
	return p
}

func readModule(dir string) module {
	m := module{map[string]*ast.StructType{}, map[string]map[string]string{}, map[string][]string{}}
	models := must(parser.ParseFile(token.NewFileSet(), filepath.Join(dir, "models.go"), nil, parser.ParseComments))
	for node := range ast.Preorder(models) {
		if spec, ok := node.(*ast.TypeSpec); ok {
			m.structs[spec.Name.Name], _ = spec.Type.(*ast.StructType)
		}
	}
	read := func(name string) string { return string(must(os.ReadFile(filepath.Join(dir, name)))) }
	for _, function := range marshaller.FindAllStringSubmatch(read("models_serde.go"), -1) {
		m.members[function[1]] = map[string]string{}
		for _, match := range member.FindAllStringSubmatch(function[0], -1) {
			m.members[function[1]][match[2]] = match[1]
		}
	}
	for _, match := range constant.FindAllStringSubmatch(read("constants.go"), -1) {
		m.enums[match[1]] = append(m.enums[match[1]], match[2])
	}
	return m
}

// describe returns the shape of a Go type, and adds the models that it uses to p.
func (m module) describe(goType ast.Expr, p *provider) string {
	switch goType := goType.(type) {
	case *ast.StarExpr:
		return m.describe(goType.X, p)
	case *ast.ArrayType:
		return "[]" + m.describe(goType.Elt, p)
	case *ast.MapType:
		return "{}" + m.describe(goType.Value, p)
	case *ast.SelectorExpr: // time.Time
		return "string"
	}
	switch name := fmt.Sprint(goType); {
	case name == "string" || slices.Contains(notEnumerations, name):
		return "string"
	case name == "bool":
		return "boolean"
	case strings.HasPrefix(name, "int") || strings.HasPrefix(name, "float"):
		return "number"
	case m.enums[name] != nil:
		p.Enums[name] = m.enums[name]
		return name
	case m.structs[name] != nil:
		m.describeStruct(name, p)
		return name
	}
	return "any"
}

func (m module) describeStruct(name string, p *provider) {
	if p.Objects[name] != nil {
		return
	}
	p.Objects[name] = map[string]string{}
	for _, field := range m.structs[name].Fields.List {
		shape := "any" // Azure ignores what a client sends for a read-only member
		if !strings.HasPrefix(field.Doc.Text(), "READ-ONLY") {
			shape = m.describe(field.Type, p)
		}
		if jsonName := m.members[name][field.Names[0].Name]; jsonName != "" {
			p.Objects[name][jsonName] = shape
		}
	}
}
