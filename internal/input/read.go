package input

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

// MaxSize is the most bytes that an input file may hold, before and after its
// variables are substituted.
const MaxSize = 4 << 20

const byteOrderMark = "\uFEFF"

// Read returns the text of a file, normalised as by Decode. Pipes are read too,
// and an endless one is refused at MaxSize.
func Read(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, FileError(path, err)
	}
	defer func() { _ = file.Close() }()
	data, err := io.ReadAll(io.LimitReader(file, MaxSize+1))
	if err != nil {
		return nil, FileError(path, err)
	}
	return Decode(path, data)
}

// IsManifest reports whether a file's name says that it holds Kubernetes objects
// rather than a script.
func IsManifest(path string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(path)))
}

// FileError turns a failure to open or read path into an *Error that names the
// path once.
func FileError(path string, err error) error {
	var pathErr *fs.PathError
	if errors.As(err, &pathErr) {
		err = pathErr.Err
	}
	return &Error{File: path, Cause: err}
}

// Decode returns data as UTF-8 with no byte-order mark, in which every line,
// the last included, ends in "\n". It accepts UTF-8, UTF-16 and UTF-32 with any
// line ending. Decoding twice gives the same as decoding once.
func Decode(name string, data []byte) ([]byte, error) {
	if len(data) > MaxSize {
		return nil, tooLarge(name)
	}
	if wide, unit := wideEncoding(data); wide != nil {
		decoded, err := wide.NewDecoder().Bytes(data)
		if err != nil || len(data)%unit != 0 {
			return nil, Errorf(name, 0, "the file starts as UTF-%d but is cut short or mixes encodings; save it as UTF-8", unit*8)
		}
		data = decoded
	}
	data = bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))
	data = bytes.ReplaceAll(data, []byte("\r"), []byte("\n"))
	data = bytes.TrimRight(data, "\x1a") // the end-of-file mark that Windows' copy appends

	text := make([]byte, 0, len(data)+1)
	number := 0
	for line := range bytes.Lines(data) {
		number++
		line, err := cleanLine(line)
		if err != nil {
			return nil, &Error{File: name, Line: number, Cause: err}
		}
		text = append(append(text, line...), '\n')
	}
	if len(text) > MaxSize {
		return nil, tooLarge(name)
	}
	return text, nil
}

func tooLarge(name string) error {
	return Errorf(name, 0, "the file is larger than the limit of %d MiB", MaxSize>>20)
}

// cleanLine returns the line without its ending.
func cleanLine(line []byte) ([]byte, error) {
	line = bytes.TrimSuffix(line, []byte("\n"))
	// Files joined with cat carry a mark wherever one of them began.
	for bytes.HasPrefix(line, []byte(byteOrderMark)) {
		line = line[len(byteOrderMark):]
	}
	switch {
	case bytes.IndexByte(line, 0) >= 0:
		return nil, errors.New("the line holds a NUL byte: the file is binary, or mixes UTF-8 with UTF-16")
	case utf8.Valid(line):
		return line, nil
	case bytes.HasPrefix(bytes.TrimSpace(line), []byte("#")):
		// The code page cannot be known, but in a comment it does not matter.
		return bytes.ToValidUTF8(line, []byte("?")), nil
	default:
		return nil, errors.New("the line is not valid UTF-8, and its code page cannot be guessed; save the file as UTF-8")
	}
}

// wideEncoding recognises UTF-16 and UTF-32, and gives the bytes in one unit.
// Without a mark it relies, as YAML does, on the first character being ASCII.
func wideEncoding(data []byte) (encoding.Encoding, int) {
	startsWith := func(mark string) bool { return bytes.HasPrefix(data, []byte(mark)) }
	switch {
	case len(data) < 2:
		return nil, 1
	case startsWith("\xff\xfe\x00\x00"):
		return utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM), 4
	case startsWith("\x00\x00\xfe\xff"):
		return utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM), 4
	case startsWith("\xff\xfe"), data[0] != 0 && data[1] == 0:
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM), 2
	case startsWith("\xfe\xff"), data[0] == 0 && data[1] != 0:
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM), 2
	default:
		return nil, 1
	}
}
