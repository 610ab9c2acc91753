package script_test

import (
	"testing"

	"github.com/azsim/azsim/internal/script"
)

func TestSavedAtMakesOnlySourcesRelative(t *testing.T) {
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
	file, err := script.Parse("failure.txtar", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	saved := &script.File{Lines: script.SavedAt("/repo/found/failure.txtar", file.Lines)}
	if got := string(script.Format(saved)); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
	if got := string(script.Format(file)); got != text {
		t.Errorf("the lines that were given became\n%s", got)
	}
}
