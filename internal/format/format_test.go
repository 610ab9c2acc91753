package format_test

import (
	"testing"
	"time"

	"github.com/azsim/azsim/internal/format"
)

func TestCommand(t *testing.T) {
	got := format.Command("sim", "run", "my files/l'été.txtar", "--set", "a=1", "", "$HOME")
	if want := `sim run 'my files/l'\''été.txtar' --set a=1 '' '$HOME'`; got != want {
		t.Errorf("got %s; want %s", got, want)
	}
}

func TestClock(t *testing.T) {
	if got := format.Clock(2*time.Hour + 59*time.Second + 999999*time.Microsecond); got != "120:59.999" {
		t.Errorf("got %s; want 120:59.999", got)
	}
}
