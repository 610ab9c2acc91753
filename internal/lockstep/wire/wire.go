// Package wire is the protocol between the simulator and a program.
//
// This file is compiled into both: the overlay copies it into the program's
// standard library, below package os. So it imports nothing that imports os, and
// any edit to it makes users compile their programs' dependencies again.
package wire

import (
	"encoding/binary"
	"errors"
	"io"
	"maps"
	"slices"
)

// Version changes whenever an old program could not work with a new simulator.
const Version = "1"

// The variables that a program is started with. It never sees them.
const (
	VersionVariable = "AZSIM_PROTOCOL"
	ClockVariable   = "AZSIM_CLOCK" // in nanoseconds since 1970
)

// The descriptors that a program is started with.
const (
	// Steps carries a Frame to the program, which answers it with one on Reports.
	Steps = 3 + iota
	Reports
	// Lifeline ends the program when it is closed. A byte on it makes the program
	// print its goroutines, the one that is running first, and exit.
	Lifeline
)

// A Frame is a step on its way to the program, or the report on one.
type Frame struct {
	// Time is the present in a step. In a report it is that of the next timer, or 0.
	Time int64
	// Seed is where everything random in a step comes from.
	Seed uint64
	// Heap is the size of the program's heap in bytes, in a report.
	Heap     uint64
	Messages []Message
}

// Kind says what a Message means.
type Kind uint64

// Either side may make a request of the other. Each numbers its own.
const (
	// Request starts an exchange. Text is its URL. Code is the port, if it is for the program.
	Request Kind = iota
	// Cancel withdraws a request.
	Cancel
	// Response is a whole response. Code is its status.
	Response
	// Stream is a response whose body follows, as Chunks and an End.
	Stream
	Chunk
	End
	// Failure ends an exchange with an error. Code is its Cause, and Text describes it.
	Failure

	// Signal sends the program the signal whose number is Code.
	Signal
	// Collect has the program collect its garbage.
	Collect

	// Refused reports that the program tried to reach the address in Text, and not by HTTP.
	Refused
	// Recovered reports a panic that the function named in Method recovered from.
	// Text is its value, and Body the stack.
	Recovered
)

// The causes of a Failure.
const (
	ConnectionReset = iota
	ConnectionRefused
	NoSuchHost
)

// A Message is one thing that a Frame tells. Its Kind says which fields are set.
type Message struct {
	Kind     Kind
	ID, Code int
	Method   string
	Text     string
	Header   map[string][]string
	Body     []byte
}

const lengthSize = 4

// Append adds the frame's encoding to a buffer.
func (f *Frame) Append(buffer []byte) []byte {
	start := len(buffer)
	e := encoder(append(buffer, make([]byte, lengthSize)...))
	e.numbers(uint64(f.Time), f.Seed, f.Heap, uint64(len(f.Messages)))
	for _, m := range f.Messages {
		e.numbers(uint64(m.Kind), uint64(m.ID), uint64(m.Code))
		e.texts(m.Method, m.Text)
		e.numbers(uint64(len(m.Header)))
		for _, name := range slices.Sorted(maps.Keys(m.Header)) {
			e.texts(name)
			e.numbers(uint64(len(m.Header[name])))
			e.texts(m.Header[name]...)
		}
		e.numbers(uint64(len(m.Body)))
		e = append(e, m.Body...)
	}
	binary.LittleEndian.PutUint32(e[start:], uint32(len(e)-start-lengthSize))
	return e
}

// Read reads one frame.
func Read(r io.Reader) (Frame, error) {
	var length [lengthSize]byte
	if _, err := io.ReadFull(r, length[:]); err != nil {
		return Frame{}, err
	}
	d := decoder{data: make([]byte, binary.LittleEndian.Uint32(length[:]))}
	if _, err := io.ReadFull(r, d.data); err != nil {
		return Frame{}, err
	}
	f := Frame{Time: int64(d.number()), Seed: d.number(), Heap: d.number()}
	for range d.count() {
		m := Message{Kind: Kind(d.number()), ID: int(d.number()), Code: int(d.number())}
		m.Method, m.Text, m.Header = string(d.bytes()), string(d.bytes()), map[string][]string{}
		for range d.count() {
			name := string(d.bytes())
			for range d.count() {
				m.Header[name] = append(m.Header[name], string(d.bytes()))
			}
		}
		m.Body = d.bytes()
		f.Messages = append(f.Messages, m)
	}
	return f, d.err
}

// An encoder gives every number eight bytes, so that a frame's size, and with it
// the layout of the program's heap, does not depend on their values.
type encoder []byte

func (e *encoder) numbers(numbers ...uint64) {
	for _, n := range numbers {
		*e = binary.LittleEndian.AppendUint64(*e, n)
	}
}

func (e *encoder) texts(texts ...string) {
	for _, text := range texts {
		e.numbers(uint64(len(text)))
		*e = append(*e, text...)
	}
}

type decoder struct {
	data []byte
	err  error
}

var errShort = errors.New("a frame is shorter than what it holds")

func (d *decoder) number() uint64 {
	if len(d.data) < 8 {
		d.err = errShort
		return 0
	}
	n := binary.LittleEndian.Uint64(d.data)
	d.data = d.data[8:]
	return n
}

// count reads how many things follow, each of which takes a byte or more.
func (d *decoder) count() int {
	n := d.number()
	if n > uint64(len(d.data)) {
		d.err = errShort
		return 0
	}
	return int(n)
}

func (d *decoder) bytes() []byte {
	n := d.count()
	taken := d.data[:n:n]
	d.data = d.data[n:]
	return taken
}
