package shrink_test

import (
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/azsim/azsim/internal/shrink"
)

func upTo(n int) []int {
	items := make([]int, n)
	for i := range items {
		items[i] = i
	}
	return items
}

func TestListKeepsExactlyTheCulprits(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		items := upTo(rapid.IntRange(0, 30).Draw(t, "items"))
		culprits := slices.DeleteFunc(slices.Clone(items), func(int) bool { return rapid.IntRange(0, 4).Draw(t, "culprit") != 4 })
		asked := map[string]bool{fmt.Sprint(items): true}
		got := shrink.List(items, func(rest []int) bool {
			if asked[fmt.Sprint(rest)] {
				t.Fatalf("asked about %v, whose answer was known", rest)
			}
			asked[fmt.Sprint(rest)] = true
			return !slices.ContainsFunc(culprits, func(c int) bool { return !slices.Contains(rest, c) })
		})
		if !slices.Equal(got, culprits) {
			t.Fatalf("kept %v; want %v", got, culprits)
		}
	})
}

func TestListFindsOneCulpritInFewRuns(t *testing.T) {
	for culprit := range 16 {
		runs := 0
		shrink.List(upTo(16), func(rest []int) bool {
			runs++
			return slices.Contains(rest, culprit)
		})
		if runs > 9 {
			t.Errorf("culprit %d of 16 took %d runs; want at most 9", culprit, runs)
		}
	}
}
