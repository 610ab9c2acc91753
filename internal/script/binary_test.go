package script_test

import (
	"testing"

	"github.com/azsim/azsim/internal/script"
)

func TestForSavingMakesOnlySourcesRelative(t *testing.T) {
	const text = `binary /repo/cmd 01
binary /repo:example.com/tool 02
binary /repo/found/old 03
install all.yaml manager=/repo/cmd other=/repo:example.com/tool
program one /repo/found/old DATA=/repo/data -- /repo/cmd
`
	const want = `binary ../cmd 01
binary ..:example.com/tool 02
binary ./old 03
install all.yaml manager=../cmd other=..:example.com/tool
program one ./old DATA=/repo/data -- /repo/cmd
`
	if got, err := script.ForSaving([]byte(text), "/repo/found/failure.txtar"); err != nil || string(got) != want {
		t.Errorf("got %v and\n%s\nwant\n%s", err, got, want)
	}
}
