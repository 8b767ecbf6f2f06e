package table

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf16"
)

func readAll(r *Lines) ([]string, error) {
	var texts []string
	for {
		line, err := r.Next()
		if errors.Is(err, io.EOF) {
			return texts, nil
		} else if err != nil {
			return texts, err
		}
		texts = append(texts, line.Text)
	}
}

func inUTF16(order binary.AppendByteOrder, s string) string {
	var b []byte
	for _, unit := range utf16.Encode([]rune(s)) {
		b = order.AppendUint16(b, unit)
	}
	return string(b)
}

func gzipped(t *testing.T, s string) string {
	t.Helper()
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	if _, err := io.WriteString(w, s); errors.Join(err, w.Close()) != nil {
		t.Fatal(err)
	}
	return b.String()
}

func TestEveryWayToSaveGivesTheSameLines(t *testing.T) {
	const plain = "id\n\nzoë\n"
	for name, input := range map[string]string{
		"plain": plain, "CRLF": "id\r\n\r\nzoë\r\n", "CR": "id\r\rzoë\r", "no final newline": "id\n\nzoë",
		"BOM":            "\ufeff" + plain,
		"UTF-16LE":       inUTF16(binary.LittleEndian, "\ufeff"+plain),
		"UTF-16BE":       inUTF16(binary.BigEndian, "\ufeff"+plain),
		"gzipped UTF-16": gzipped(t, inUTF16(binary.LittleEndian, "\ufeff"+plain)),
		"gzip":           gzipped(t, "\ufeff"+plain),
	} {
		for _, r := range []io.Reader{strings.NewReader(input), iotest.OneByteReader(strings.NewReader(input))} {
			if got, err := readAll(NewLines(t.Context(), r)); err != nil || !slices.Equal(got, []string{"id", "", "zoë"}) {
				t.Errorf("%s: got %q, %v", name, got, err)
			}
		}
	}
}

func TestOtherBytesPassAsTheyAre(t *testing.T) {
	for input, want := range map[string]string{"zo\xeb": "zo\xeb", "\ufeffzo\xeb": "zo\xeb", "i\x00d\x00": "i\x00d\x00", "7": "7"} {
		if got, err := readAll(NewLines(t.Context(), strings.NewReader(input))); err != nil || !slices.Equal(got, []string{want}) {
			t.Errorf("%q: got %q, %v", input, got, err)
		}
	}
}

func TestAFailedReadNeverGivesACutLine(t *testing.T) {
	whole := gzipped(t, strings.Repeat("1234567890\n", 1000))
	got, err := readAll(NewLines(t.Context(), strings.NewReader(whole[:len(whole)-12])))
	if !errors.Is(err, io.ErrUnexpectedEOF) || slices.ContainsFunc(got, func(s string) bool { return s != "1234567890" }) {
		t.Fatalf("got %d lines, %v", len(got), err)
	}
}

func TestCancelEndsAWaitForInput(t *testing.T) {
	silent, w := io.Pipe()
	defer w.Close()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	r := NewLines(ctx, silent)
	r.BeforeRead = func() error { cancel(); return nil }
	if _, err := r.Next(); !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
}
