package shell

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"
)

// openTerminal returns the two ends of a pseudo-terminal.
func openTerminal(t *testing.T) (user, program *os.File) {
	t.Helper()
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	user, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	check(err)
	check(unix.IoctlSetPointerInt(int(user.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetInt(int(user.Fd()), unix.TIOCGPTN)
	check(err)
	program, err = os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	check(err)
	t.Cleanup(func() { _, _ = program.Close(), user.Close() })
	return user, program
}

func TestThePromptInATerminal(t *testing.T) {
	const up, ctrlC, ctrlD = "\x1b[A", "\x03", "\x04"
	history := filepath.Join(t.TempDir(), "history")
	if err := os.WriteFile(history, []byte("advance 7s\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	user, program := openTerminal(t)
	interrupts := make(chan os.Signal)
	s := startShell(t, Config{In: program, Out: program, HistoryFile: history, Interrupts: interrupts}, user, user)

	s.send("", "sim 0:00.000> ")
	s.send(up+"\r", "sim 0:07.000> ")
	s.send("nonsense"+ctrlC+"adv\t3s\r", "sim 0:10.000> ")
	s.send("cr\tpro\t\r", "provider")
	s.send("", "sim 0:10.000> ")
	s.send("show processes\r", "provider  false")
	s.send("", "sim 0:10.000> ")

	s.send("start provider\r", "sim 0:10.000> ")
	s.send("apply cluster.yaml\r", "\nsim ")
	s.send("advance 160h\r", "resourceGroups")
	interrupts <- os.Interrupt
	s.send("", "going back")
	s.send("", "sim 0:10.")

	s.send(ctrlD, "")
	if err := <-s.ended; err != nil {
		t.Error(err)
	}
	if state, err := unix.IoctlGetTermios(int(program.Fd()), unix.TCGETS); err != nil || state.Lflag&unix.ECHO == 0 {
		t.Errorf("the terminal was left raw: %v", err)
	}
	if kept := loadHistory(history); kept.Len() != 7 || kept.At(0) != "advance 160h" {
		t.Errorf("the history holds %q", kept.lines)
	}
}
