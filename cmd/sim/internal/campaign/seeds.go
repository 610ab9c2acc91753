package campaign

import (
	"errors"
	"fmt"
	"iter"
	"strconv"
	"strings"
)

// Seeds is a range of seeds, both ends included. It is a command-line flag's value.
type Seeds struct{ First, Last uint64 }

// Set reads "A..B", or one seed.
func (s *Seeds) Set(text string) error {
	from, to, isRange := strings.Cut(text, "..")
	if !isRange {
		to = from
	}
	first, errFirst := strconv.ParseUint(from, 10, 64)
	last, errLast := strconv.ParseUint(to, 10, 64)
	switch {
	case errFirst != nil || errLast != nil:
		return errors.New("want a range of whole numbers such as 1..100, or one seed")
	case last < first:
		return errors.New("the range ends before it begins")
	}
	*s = Seeds{first, last}
	return nil
}

func (s *Seeds) String() string { return fmt.Sprintf("%d..%d", s.First, s.Last) }

// Type names the value in a command's help.
func (*Seeds) Type() string { return "A..B" }

func (s *Seeds) all() iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		for seed := s.First; yield(seed); seed++ {
			if seed == s.Last {
				return
			}
		}
	}
}

// A Shard is one of Count parts of a campaign. The zero Shard is all of it. It is
// a command-line flag's value.
type Shard struct{ Index, Count uint64 }

// Set reads "I/N". Shard N is shard 0, so that both ways of counting cover every
// part: a Kubernetes Indexed Job counts from 0, and most people from 1.
func (s *Shard) Set(text string) error {
	left, right, _ := strings.Cut(text, "/")
	index, errIndex := strconv.ParseUint(left, 10, 64)
	count, errCount := strconv.ParseUint(right, 10, 64)
	switch {
	case errIndex != nil || errCount != nil || count == 0:
		return errors.New("want I/N, such as 2/8 for the second of eight shards")
	case index > count:
		return fmt.Errorf("there is no shard %d among %d", index, count)
	}
	*s = Shard{index, count}
	return nil
}

func (s *Shard) String() string {
	if s.Count == 0 {
		return ""
	}
	return fmt.Sprintf("%d/%d", s.Index, s.Count)
}

// Type names the value in a command's help.
func (*Shard) Type() string { return "I/N" }

func (s *Shard) owns(n uint64) bool { return s.Count == 0 || n%s.Count == s.Index%s.Count }

// Runs returns the number of runs that the campaign is to make, or zero if that
// depends on how it goes.
func (o Options) Runs() uint64 {
	const tooMany = 1 << 32
	if o.Crash != "" || o.Seeds.Last-o.Seeds.First >= tooMany {
		return 0
	}
	seeds, count := o.Seeds.Last-o.Seeds.First+1, max(o.Shard.Count, 1)
	mine := seeds / count
	// The seeds left over after whole rounds are those of the shards from the first seed's on.
	if (o.Shard.Index%count+count-o.Seeds.First%count)%count < seeds%count {
		mine++
	}
	if o.Generate != nil {
		return mine
	}
	return mine * uint64(len(o.Scenarios))
}
