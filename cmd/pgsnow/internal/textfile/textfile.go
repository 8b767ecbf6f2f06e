// Package textfile reads lines of text with any line ending, gzipped or not. A
// byte-order mark selects UTF-16; other bytes pass as they are.
package textfile

import (
	"bufio"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ErrNotText is the error of [Check].
var ErrNotText = errors.New("not text")

// MaxLine is the most bytes that a line may have. It leaves room for a JSON
// array on one line.
const MaxLine = 64 << 20

const bufferSize = 256 << 10

// Line is one line, without its ending.
type Line struct {
	Number int // from 1
	Text   string
}

// Reader streams lines.
type Reader struct {
	// BeforeRead, if set, is called before each read that may have to wait. An
	// error of it ends the reading.
	BeforeRead func() error

	source  *interruptible
	text    io.Reader // source as text; nil before the first read
	buf     []byte
	rest    string // read from text, and not yet part of a line
	err     error  // what follows rest
	afterCR bool   // so an LF that comes next ends no line

	last         Line
	unterminated bool
	unread       []Line // the next line is at the end
}

// NewReader returns a Reader of r. When ctx ends, so does a call of Next that
// is waiting for input.
func NewReader(ctx context.Context, r io.Reader) *Reader {
	return &Reader{source: &interruptible{ctx: ctx, r: r, buf: make([]byte, bufferSize)}, buf: make([]byte, bufferSize)}
}

// FromLines returns a Reader of lines that have been read before.
func FromLines(lines ...Line) *Reader {
	r := &Reader{err: io.EOF}
	r.Unread(lines...)
	return r
}

// Unread makes Next return lines, in their order, before any others.
func (r *Reader) Unread(lines ...Line) {
	for _, line := range slices.Backward(lines) {
		r.unread = append(r.unread, line)
	}
}

// Next returns the next line, or [io.EOF] after the last.
func (r *Reader) Next() (Line, error) {
	if n := len(r.unread) - 1; n >= 0 {
		line := r.unread[n]
		r.unread[n], r.unread = Line{}, r.unread[:n]
		return line, nil
	}
	var parts []string // of a line that takes several reads
	for size := 0; ; {
		if r.afterCR && r.rest != "" {
			r.rest, r.afterCR = strings.TrimPrefix(r.rest, "\n"), false
		}
		end := strings.IndexAny(r.rest, "\r\n")
		part := r.rest
		if end >= 0 {
			part = r.rest[:end]
		}
		if size += len(part); size > MaxLine {
			return Line{}, fmt.Errorf("line %d is longer than the limit of %d MiB; put one record on each line", r.last.Number+1, MaxLine>>20)
		}
		switch {
		case end >= 0:
			r.afterCR, r.rest = r.rest[end] == '\r', r.rest[end+1:]
		case r.err == nil:
			parts = append(parts, part)
			r.fill()
			continue
		case errors.Is(r.err, io.EOF) && size > 0:
			r.rest, r.unterminated = "", true
		case errors.Is(r.err, io.ErrUnexpectedEOF):
			return Line{}, fmt.Errorf("the file is cut short in line %d: %w", r.last.Number+1, r.err)
		default:
			return Line{}, r.err
		}
		if parts != nil {
			part = strings.Join(append(parts, part), "")
		}
		r.last = Line{r.last.Number + 1, part}
		return r.last, nil
	}
}

// fill replaces rest with the next piece of text.
func (r *Reader) fill() {
	if r.text == nil {
		r.source.before = r.BeforeRead
		var plain io.Reader
		if plain, r.err = gunzip(r.source); r.err != nil {
			return
		}
		r.text = transform.NewReader(plain, unicode.BOMOverride(transform.Nop))
	}
	n, err := r.text.Read(r.buf)
	r.rest, r.err = string(r.buf[:n]), err
}

// gunzip returns r, unpacked if it is gzipped.
func gunzip(r io.Reader) (io.Reader, error) {
	buffered := bufio.NewReaderSize(r, bufferSize)
	head, err := buffered.Peek(2)
	switch {
	case string(head) == "\x1f\x8b":
		return gzip.NewReader(buffered)
	case errors.Is(err, io.EOF):
		return strings.NewReader(string(head)), nil // a terminal would wait for a second end
	}
	return buffered, err
}

// Last returns the furthest line that has been read, and whether the input
// ended in it without a line ending.
func (r *Reader) Last() (line Line, unterminated bool) { return r.last, r.unterminated }

// Check returns an [ErrNotText] if one of lines has a byte that is no part of
// text. A good row may have a stray one in a cell, so this is for explaining
// lines that could not be read.
func Check(lines ...Line) error {
	// The other control characters are blanks, separate cells, or start a colour.
	isBinary := func(r rune) bool { return r < '\t' && r != 0x01 || r > '\r' && r < 0x1a }
	for _, line := range lines {
		if strings.ContainsFunc(line.Text, isBinary) {
			return fmt.Errorf("it is %w: line %d holds binary data; unpack it, or save it as CSV or JSON lines in UTF-8 "+
				"(of other forms, only gzip and UTF-16 with a byte-order mark are read)", ErrNotText, line.Number)
		}
	}
	return nil
}

// interruptible abandons a read that blocks, as one of a terminal or a pipe
// can, when its context ends.
type interruptible struct {
	ctx    context.Context
	r      io.Reader
	before func() error
	buf    []byte // its own, since an abandoned read may still write to it
}

func (i *interruptible) Read(p []byte) (int, error) {
	if err := i.ctx.Err(); err != nil {
		return 0, err
	}
	if i.before != nil {
		if err := i.before(); err != nil {
			return 0, err
		}
	}
	var n int
	done := make(chan error, 1)
	buf := i.buf[:min(len(p), len(i.buf))]
	go func() {
		var err error
		n, err = i.r.Read(buf)
		done <- err
	}()
	select {
	case err := <-done:
		return copy(p, buf[:n]), err
	case <-i.ctx.Done():
		return 0, i.ctx.Err()
	}
}
