package aso

import (
	"encoding/json"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"

	"github.com/azsim/azsim/controllers/api/asoapi"
)

var children = []string{"subnets"}

func document(t *testing.T, text string) (spec asoapi.Document) {
	if err := json.Unmarshal([]byte(text), &spec); err != nil {
		t.Fatal(err)
	}
	return spec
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
		if got := satisfies([]byte(resource), document(t, spec), children); got != want {
			t.Errorf("satisfies(%s) = %t; want %t", spec, got, want)
		}
	}
}

func TestUpdateKeepsChildrenAndForeignTags(t *testing.T) {
	body, err := requestBody(document(t, `{"tags":{"a":"2"},"properties":{"count":3,"subnets":[]}}`),
		[]byte(`{"id":"i","tags":{"a":"1","policy":"x"},"properties":{"dropped":1,"subnets":[{"name":"s"}]}}`), children)
	const want = `{"tags":{"a":"2","policy":"x"},"properties":{"count":3,"subnets":[{"name":"s"}]}}`
	if err != nil || !jsonpatch.Equal(body, []byte(want)) {
		t.Errorf("got %s, %v; want %s", body, err, want)
	}
}
