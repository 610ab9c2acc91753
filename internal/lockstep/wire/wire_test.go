package wire_test

import (
	"bytes"
	"reflect"
	"testing"

	"github.com/azsim/azsim/internal/lockstep/wire"
)

func TestFramesComeBackWholeOrNotAtAll(t *testing.T) {
	sent := wire.Frame{Time: 1, Seed: 1 << 63, Heap: 3, Messages: []wire.Message{{
		Kind: wire.Stream, ID: 4, Code: 200, Method: "GET", Text: "https://a.example",
		Header: map[string][]string{"Accept": {"a", ""}}, Body: []byte{0, 255},
	}}}
	encoded := sent.Append(nil)
	stream := bytes.NewReader(sent.Append(encoded))
	for range 2 {
		if got, err := wire.Read(stream); err != nil || !reflect.DeepEqual(got, sent) {
			t.Fatalf("got %+v, %v; want %+v", got, err, sent)
		}
	}
	for size := range len(encoded) - 4 {
		short := append([]byte{byte(size), 0, 0, 0}, encoded[4:4+size]...)
		if _, err := wire.Read(bytes.NewReader(short)); err == nil {
			t.Errorf("a frame cut to %d bytes was read", size)
		}
	}
}
