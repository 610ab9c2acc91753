package redact_test

import (
	"strings"
	"testing"

	"github.com/azsim/azsim/internal/redact"
)

func TestDocument(t *testing.T) {
	for _, test := range []struct {
		name, body, want string
		secret           bool
	}{
		{"a Secret's values", `{"metadata":{"name":"s"},"data":{"a":"eA=="},"stringData":{"b":"y"}}`,
			`{"metadata":{"name":"s"},"data":{"a":"#"},"stringData":{"b":"#"}}`, true},
		{"a JSON patch to a Secret", `[{"op":"add","path":"/data","value":{"a":"eA=="}}]`,
			`[{"op":"add","path":"/data","value":{"a":"#"}}]`, true},
		{"a Secret in YAML", "data:\n  a: eA==\n", `"#"`, true},
		{"kubectl's copy of a Secret", `{"kubectl.kubernetes.io/last-applied-configuration":"{}"}`,
			`{"kubectl.kubernetes.io/last-applied-configuration":"#"}`, true},
		{"a ConfigMap's values", `{"data":{"a":"x"}}`, `{"data":{"a":"x"}}`, false},
		{"a VM", `{"osProfile": {"adminPassword": "p", "customData": "c", "adminUsername": "u"}}`,
			`{"osProfile":{"adminPassword":"#","customData":"#","adminUsername":"u"}}`, false},
		{"an extension", `{"protectedSettings":{"command":["x"],"n":1}}`, `{"protectedSettings":{"command":["#"],"n":1}}`, false},
		{"AKS credentials", `{"kubeconfigs":[{"value":"x"}]}`, `{"kubeconfigs":[{"value":"#"}]}`, false},
		{"a variable", `{"name":"AZURE_CLIENT_SECRET","value":"x"}`, `{"name":"AZURE_CLIENT_SECRET","value":"#"}`, false},
		{"a JSON patch", `[{"path":"/spec/token","value":"x"}]`, `[{"path":"/spec/token","value":"#"}]`, false},
		{"references to Secrets", `{"clientSecret":{"name":"s"},"dataSecretName":"s"}`,
			`{"clientSecret":{"name":"s"},"dataSecretName":"s"}`, false},
		{"a token in a command", `{"run":["join abcdef.0123456789abcdef"]}`, `{"run":["join #"]}`, false},
	} {
		got := string(new(redact.Redactor).Document([]byte(test.body), test.secret))
		if want := strings.ReplaceAll(test.want, "#", redact.Mark); got != want {
			t.Errorf("%s:\n got %s\nwant %s", test.name, got, want)
		}
	}
}

func TestKnownValues(t *testing.T) {
	redactor := &redact.Redactor{}
	redactor.Learn(`p&ss "word"`)
	redactor.Learn("abcdefgh")
	redactor.Learn("efghijkl")
	redactor.Suspect("unlabelled")
	redactor.Suspect("workers")
	redactor.Name("workers")
	redactor.Name("abcdefgh")
	for text, want := range map[string]string{
		`got p&ss "word" today`:          "got # today",
		`got "p&ss \"word\"" today`:      `got "#" today`,
		`got "p\u0026ss \"word\"" today`: `got "#" today`,
		"got p%26ss+%22word%22 today":    "got # today",
		"got cCZzcyAid29yZCI= today":     "got # today",
		"overlapping abcdefghijkl":       "overlapping #",
		"a name, and certain: abcdefgh":  "a name, and certain: #",
		"unlabelled in workers":          "# in workers",
	} {
		if got, want := redactor.Text(text), strings.ReplaceAll(want, "#", redact.Mark); got != want {
			t.Errorf("Text(%q) = %q; want %q", text, got, want)
		}
	}
}

func TestText(t *testing.T) {
	const password = "hunter2-is-the-password"
	redactor := &redact.Redactor{}
	redactor.Learn(password)
	for text, want := range map[string]string{
		"Authorization: Bearer opaque-token":                      "Authorization: Bearer #",
		"got eyJhbGciOiJub25l.eyJzdWIiOiJtZSJ9.c2ln today":        "got # today",
		"client_id=me&client_secret=s3cr3t~x&scope=all":           "client_id=me&client_secret=#&scope=all",
		`{"aadClientSecret": "s3cr3t~x"}`:                         `{"aadClientSecret": "#"}`,
		`"msg"="login" "password"="s3cr3t~x"`:                     `"msg"="login" "password"="#"`,
		"https://a.example/b?sv=1&sig=c2lnbmVk":                   "https://a.example/b?sv=1&sig=#",
		"key -----BEGIN RSA PRIVATE KEY-----\nAAAA, cut short":    "key #",
		"a value that a Secret held: " + password:                 "a value that a Secret held: #",
		`secrets "demo-kubeconfig" not found; the token is stale`: `secrets "demo-kubeconfig" not found; the token is stale`,
	} {
		if got, want := redactor.Text(text), strings.ReplaceAll(want, "#", redact.Mark); got != want {
			t.Errorf("Text(%q) = %q; want %q", text, got, want)
		}
	}
}
