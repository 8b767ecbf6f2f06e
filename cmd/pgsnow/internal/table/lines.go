package table

import (
	"bufio"
	"cmp"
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

// Line is one line, without its ending.
type Line struct {
	Number int // from 1
	Text   string
}

// Lines streams text with any line ending, gzipped or not. A byte-order mark selects
// UTF-16, and other bytes pass as they are.
type Lines struct {
	// BeforeRead, if set, is called before each read that may have to wait. An
	// error of it ends the reading.
	BeforeRead func() error

	source   io.Reader // nil if there are only unread lines
	scanner  *bufio.Scanner
	searched int  // how many bytes of the coming line hold no ending
	afterCR  bool // so an LF that comes next ends no line

	last         Line
	unterminated bool
	unread       []Line // the next line is at the end
}

// NewLines returns the lines of r. When ctx ends, so does a call of Next that is waiting for input.
func NewLines(ctx context.Context, r io.Reader) *Lines {
	source, w := io.Pipe()
	stop := context.AfterFunc(ctx, func() { w.CloseWithError(ctx.Err()) })
	go func() {
		defer stop()
		_, err := io.Copy(w, r)
		w.CloseWithError(cmp.Or(ctx.Err(), err))
	}()
	return &Lines{source: source}
}

// replay returns lines that have been read before.
func replay(lines []Line) *Lines {
	l := &Lines{}
	l.putBack(lines...)
	return l
}

// putBack makes Next return lines, in their order, before any others.
func (l *Lines) putBack(lines ...Line) {
	for _, line := range slices.Backward(lines) {
		l.unread = append(l.unread, line)
	}
}

// Next returns the next line, or [io.EOF] after the last.
func (l *Lines) Next() (Line, error) {
	if n := len(l.unread) - 1; n >= 0 {
		line := l.unread[n]
		l.unread[n], l.unread = Line{}, l.unread[:n]
		return line, nil
	}
	if l.source == nil {
		return Line{}, io.EOF
	}
	if l.scanner == nil {
		plain, err := gunzip(announced{l.source, l.BeforeRead})
		if err != nil {
			return Line{}, l.explain(err)
		}
		l.scanner = bufio.NewScanner(transform.NewReader(plain, unicode.BOMOverride(transform.Nop)))
		l.scanner.Buffer(make([]byte, 64<<10), maxLine+len("\n\n"))
		l.scanner.Split(l.split)
	}
	if !l.scanner.Scan() {
		return Line{}, l.explain(cmp.Or(l.scanner.Err(), io.EOF))
	}
	l.last = Line{l.last.Number + 1, l.scanner.Text()}
	return l.last, nil
}

// split is a bufio.SplitFunc. It gives no line that a failed read has cut short.
func (l *Lines) split(data []byte, atEOF bool) (advance int, line []byte, err error) {
	if l.afterCR && len(data) > 0 && data[0] == '\n' {
		advance, data = 1, data[1:]
	}
	if i := slices.IndexFunc(data[l.searched:], func(c byte) bool { return c == '\n' || c == '\r' }); i >= 0 {
		end := l.searched + i
		l.searched, l.afterCR = 0, data[end] == '\r'
		return advance + end + 1, data[:end], nil
	}
	if atEOF && len(data) > 0 && l.scanner.Err() == nil {
		l.unterminated = true
		return 0, data, bufio.ErrFinalToken
	}
	l.searched = len(data)
	return 0, nil, nil
}

func (l *Lines) explain(err error) error {
	switch {
	case errors.Is(err, bufio.ErrTooLong):
		return fmt.Errorf("line %d is longer than the limit of %d MiB; put one record on each line", l.last.Number+1, maxLine>>20)
	case errors.Is(err, io.ErrUnexpectedEOF):
		return fmt.Errorf("the file is cut short in line %d: %w", l.last.Number+1, err)
	}
	return err
}

// announced calls before, if it is set, ahead of each read.
type announced struct {
	io.Reader
	before func() error
}

func (a announced) Read(p []byte) (int, error) {
	if a.before != nil {
		if err := a.before(); err != nil {
			return 0, err
		}
	}
	return a.Reader.Read(p)
}

// gunzip returns r, unpacked if it is gzipped.
func gunzip(r io.Reader) (io.Reader, error) {
	buffered := bufio.NewReader(r)
	if head, _ := buffered.Peek(2); string(head) == "\x1f\x8b" { // a pipe repeats its error at the next read
		return gzip.NewReader(buffered)
	}
	return buffered, nil
}

// Last returns the furthest line that has been read, and whether the input
// ended in it without a line ending.
func (l *Lines) Last() (line Line, unterminated bool) { return l.last, l.unterminated }

// CheckText returns an [ErrNotText] if one of lines has a byte that is no part of
// text. A good row may have a stray one in a cell, so this is for explaining
// lines that could not be read.
func CheckText(lines ...Line) error {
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
