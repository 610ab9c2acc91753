package scenarios_test

import (
	"strings"
	"testing"
)

func TestSavedScriptsHoldNoSecret(t *testing.T) {
	const files = `
-- s.yaml --
apiVersion: v1
kind: Secret
metadata: {name: '${NAME:=creds}'}
stringData:
  a: '${ANY:=none}'
  url: 'https://${NAME:=creds}.${REGION:=westus}.example'
  mode: both
  password: "it's \"hunter2\""
  azure.json: |
    {"cloud": "AzurePublicCloud", "aadClientSecret": "hunter2-json"}
data: {token: aHVudGVyMg==}
---
apiVersion: resources.azure.com/v1api20200601
kind: ResourceGroup
metadata: {name: group}
spec: {location: '${REGION:=westus}'}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: op}
spec: {template: {spec: {containers: [{name: op, env: [{name: AZURE_CLIENT_SECRET, value: '${OTHER:=none}'}]}]}}}
`
	for lines, kept := range map[string]string{
		"apply s.yaml ANY=x": "ANY=cmVk",
		"outside secret me hunter2\napply s.yaml ANY=hunter2": "me cmVkYWN0ZWQ=\napply s.yaml ANY=cmVkYWN0ZWQ=",
		"apply s.yaml OTHER=hunter2":                          "OTHER=cmVk",
		"apply s.yaml NAME=mine REGION=eastus":                "NAME=mine REGION=eastus",
		"try repeat 2 apply s.yaml ANY=hunter2-{n}":           "{n}",
		"apply s.yaml": "mode: both",
		"apply s.yaml ANY=hunter2 # and the outside":                                                              "AzurePublicCloud",
		"patch secret/s '{stringData: {a: hunter2, b: null}}'\nexpect secret/s 'self.data.a == \"aHVudGVyMg==\"'": `"Y21Wa1lXTjBaV1E9"`,
	} {
		saved := string(parse(t, lines+files, map[string]string{"OTHER": "hunter2-outside"}).Script())
		if strings.Contains(saved, "hunter2") || strings.Contains(saved, "aHVudGVyMg") || !strings.Contains(saved, kept) {
			t.Errorf("%s is saved with a secret, or without %s:\n%s", lines, kept, saved)
		}
		if again := string(parse(t, saved, nil).Script()); again != saved {
			t.Errorf("%s is saved a second time as:\n%s\nwant:\n%s", lines, again, saved)
		}
	}
}
