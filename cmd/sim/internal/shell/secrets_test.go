package shell

import (
	"os"
	"strings"
	"testing"
)

func TestNothingShownOrSavedHoldsASecret(t *testing.T) {
	t.Chdir(t.TempDir())
	const manifest = "apiVersion: v1\nkind: Secret\nmetadata: {name: creds}\nstringData: {login: 'me:${ANY}'}\n"
	if err := os.WriteFile("s.yaml", []byte(manifest), 0o600); err != nil {
		t.Fatal(err)
	}
	shown, _ := pipe(t.Context(), Config{}, // some lines are meant to be refused
		"tell everything",
		"apply s.yaml ANY=hunter2",
		"patch secret/creds '{stringData: {login: hunt}}'",
		"patch secret/creds '{stringData: {login: hunt}'",
		"patch secret/creds '{stringData: {login: hunt}}",
		"apply missing.yaml AZURE_CLIENT_SECRET=hunt",
		"program op ./missing AZURE_CLIENT_SECRET=hunt LEVEL=3 -- --password hunt --api-token=hunt --v=2",
		"mark '\x1b[2J'",
		"show secret/creds as=yaml", "history", "save s.txtar", "tell nothing", "undo", "mark '\x1b[2J'", "digest")
	saved, err := os.ReadFile("s.txtar")
	if err != nil || strings.Contains(shown+string(saved), "hunt") || strings.Contains(shown, "\x1b") {
		t.Errorf("%v\n%s\nsaved:\n%s", err, shown, saved)
	}
	if !strings.Contains(shown, "LEVEL=3 -- --password [redacted] --api-token=[redacted] --v=2") {
		t.Errorf("a program's settings are not shown:\n%s", shown)
	}
	if both := digestText.FindAllString(shown, -1); len(both) != 2 || both[0] != both[1] {
		t.Errorf("with the secrets and with their placeholders, the digests are %v", both)
	}
}
