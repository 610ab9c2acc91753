//go:build !linux

package child

import "os"

// Only on Linux is a program lent the simulator's processor.
type handoff struct{}

func newHandoff(int) *handoff { return nil }

func (*handoff) during(f func()) { f() }

func awaitBriefly(*os.File) bool { return false }
