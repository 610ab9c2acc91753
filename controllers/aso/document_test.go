package aso

import (
	"encoding/json"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"

	"github.com/azsim/azsim/controllers/api/asoapi"
	"github.com/azsim/azsim/controllers/internal/asokind"
	"github.com/azsim/azsim/controllers/internal/store"
)

var children = []string{"subnets"}

func document(t *testing.T, text string) (spec asoapi.Document) {
	if err := json.Unmarshal([]byte(text), &spec); err != nil {
		t.Fatal(err)
	}
	return spec
}

func TestAStatusSpellsAnEnumerationAsASODoes(t *testing.T) {
	got, err := flatten([]byte(`{"properties":{"networkProfile":{"loadBalancerProfile":{"backendPoolType":"nodeIPConfiguration"}}}}`))
	if want := `{"networkProfile":{"loadBalancerProfile":{"backendPoolType":"NodeIPConfiguration"}}}`; got != want || err != nil {
		t.Errorf("flatten() = %s, %v; want %s", got, err, want)
	}
}

func TestSatisfies(t *testing.T) {
	const resource = `{"location":"eastus","tags":{"a":"1","policy":"x"},
		"properties":{"guid":"g","count":2,"nat":{"id":"/G/N"},"prefixes":["a","b"],"subnets":[{"name":"s"}]}}`
	for spec, want := range map[string]bool{
		`{"location":"eastus","tags":{"a":"1"}}`:   true,
		`{"properties":{"nat":{"id":"/g/n"}}}`:     true,
		`{"properties":{"subnets":[{"name":""}]}}`: true,
		`{"properties":{"tunneling":false}}`:       true,
		`{"properties":{"tunneling":true}}`:        false,
		`{"tags":{"a":"2"}}`:                       false,
		`{"properties":{"count":3}}`:               false,
		`{"properties":{"prefixes":["a"]}}`:        false,
		`{"properties":{"routes":{"id":"r"}}}`:     false,
	} {
		if got := satisfies([]byte(resource), []byte(spec), children); got != want {
			t.Errorf("satisfies(%s) = %t; want %t", spec, got, want)
		}
	}
}

func TestUpdateKeepsWhatOthersDid(t *testing.T) {
	resource := []byte(`{"id":"i","tags":{"a":"1","left":"1","policy":"x"},
		"properties":{"dropped":1,"kubernetesVersion":"1.33.5","subnets":[{"name":"s"}]}}`)
	spec := document(t, `{"tags":{"a":"2"},"properties":{"kubernetesVersion":"1.33.2","subnets":[]}}`)
	body, err := keepingOthersChanges(spec, resource, asokind.ManagedCluster, []string{"a", "left"})
	if err == nil {
		body, err = withChildren(body, resource, children)
	}
	const want = `{"tags":{"a":"2","policy":"x"},"properties":{"kubernetesVersion":"1.33.5","subnets":[{"name":"s"}]}}`
	if err != nil || !jsonpatch.Equal(body, []byte(want)) {
		t.Errorf("got %s, %v; want %s", body, err, want)
	}
}

func TestTranslate(t *testing.T) {
	for spec, want := range map[string]string{
		`{"azureName":"n","owner":{"name":"o"},"location":"l","zones":["1"],"tags":{"aReference":"x"},"operatorSpec":{}}`: `{
			"location":"l","zones":["1"],"tags":{"aReference":"x"}}`,
		`{"addressPrefix":"p","natGateway":{"reference":{"armId":"/n"}},"vnetSubnetReference":{"armId":"/s"}}`: `{
			"properties":{"addressPrefix":"p","natGateway":{"id":"/n"},"vnetSubnetID":"/s"}}`,
		`{"privateLinkServiceConnections":[{"name":"c","privateLinkServiceReference":{"armId":"/p"}}]}`: `{
			"properties":{"privateLinkServiceConnections":[{"name":"c","properties":{"privateLinkServiceId":"/p"}}]}}`,
		`{"identity":{"type":"UserAssigned","userAssignedIdentities":[{"reference":{"armId":"/i"}}]}}`: `{
			"identity":{"type":"UserAssigned","userAssignedIdentities":{"/i":{}}}}`,
	} {
		object := asokind.Subnet.New()
		if err := json.Unmarshal([]byte(`{"spec":`+spec+`}`), object); err != nil {
			t.Fatal(err)
		}
		p := &pass{Draft: &store.Draft[asoapi.Object]{Object: object}}
		if got, err := p.translate(t.Context()); err != nil || !jsonpatch.Equal(got, []byte(want)) {
			t.Errorf("%s became %s, %v; want %s", spec, got, err, want)
		}
	}
}
