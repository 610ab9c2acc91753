// Command maporder prints the order of a small map, a large one and one made at
// start-up. It imports nothing, so an overlay rebuilds only the runtime.
package main

var early = fill(100)

//go:noinline
func fill(size int) map[string]bool {
	m := map[string]bool{}
	for i := range size {
		m[string(rune('0'+i))] = true
	}
	return m
}

func main() {
	for _, m := range []map[string]bool{fill(5), fill(3000), early} {
		for key := range m {
			print(key)
		}
	}
}
