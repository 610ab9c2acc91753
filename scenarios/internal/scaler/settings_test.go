package scaler

import (
	"io/fs"
	"strings"
	"testing"
	"testing/fstest"
)

func parse(line string) (Settings, error) {
	files := fstest.MapFS{
		"azure.json": {Data: []byte(`{"resourceGroup": "nodes", "vmssCacheTTLInSeconds": 5, "enableForceDelete": true}`)},
		"empty.json": {},
		"bad.json":   {Data: []byte("{\n\"vmssCacheTTL\": \"soon\"}")},
	}
	return ParseSettings(strings.Fields(line), files.ReadFile)
}

func TestKeysOverrideTheFile(t *testing.T) {
	s, err := parse("enableForceDelete=false config=azure.json 1:3:workers discover=cluster=demo,scaled aadClientSecret=123")
	if err != nil {
		t.Fatal(err)
	}
	if c := s.Config; c.ForceDelete || c.ListLifetime != 5 || c.ResourceGroup != "nodes" ||
		c.SubscriptionID != Unset || c.ClientSecret != "123" {
		t.Errorf("config = %+v", c)
	}
	if len(s.Groups) != 1 || s.Groups[0].Max != 3 || len(s.Discover) != 2 || s.Discover["cluster"] != "demo" || !s.LogsIn() {
		t.Errorf("settings = %+v", s)
	}
	if _, err := parse("1:3:workers config=empty.json"); err != nil {
		t.Errorf("an empty file: %v", err)
	}
}

func TestBadSettings(t *testing.T) {
	for line, want := range map[string]string{
		"":                               "needs a group",
		"workers":                        "want MIN:MAX:NAME",
		"1:3:a 1:2:A":                    "declared twice",
		"discover=":                      "takes TAG",
		"1:3:a forceDelete=true":         `no key "forceDelete"`,
		"1:3:a enableForceDelete=yes":    "want true or false",
		"1:3:a vmssCacheTTL=1m":          "whole number of seconds",
		"1:3:a vmssCacheTTL=-1":          "vmssCacheTTL is -1",
		"1:3:a config=bad.json":          "bad.json: line 2",
		"1:3:a aadClientCertPath=no.pem": fs.ErrNotExist.Error(),
	} {
		if _, err := parse(line); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: error = %v; want %q", line, err, want)
		}
	}
}
