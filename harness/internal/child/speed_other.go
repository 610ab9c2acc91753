//go:build !linux

package child

import "os"

// Only on Linux is a program lent the simulator's processor, and cached in huge pages.

func cacheInHugePages(string) {}

type handoff struct{}

func newHandoff(int) *handoff { return nil }

func (*handoff) during(f func()) { f() }

func awaitBriefly(*os.File) bool { return false }
