package hll

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"slices"

	"github.com/pgsnow/pgsnow/rolling"
	"github.com/pgsnow/pgsnow/rolling/internal/rule"
)

// Version 1 of the binary form is:
//
//	"SHLL", the version (1 byte), the precision (1 byte)
//	the latest time (signed varint)
//	for each register in use, in ascending order:
//	    the number of registers skipped (varint), the number of cells (1 byte)
//	    for each cell, oldest first: its age before the latest time << 5 | its rank (varint)
//	the IEEE CRC-32 of all that (4 bytes, big-endian)
const (
	magic      = "SHLL"
	version    = 1
	headerSize = len(magic) + 2
)

// Encode returns s in its binary form. Equal sketches give equal bytes.
func (s *Sketch) Encode() []byte {
	latest := s.Latest()
	b := binary.AppendVarint(append([]byte(magic), version, precision), latest)
	next := 0
	var used []int
	for r := range s.all() {
		used = append(used, r)
	}
	slices.Sort(used)
	for _, r := range used {
		cells := s.get(r)
		b = append(binary.AppendUvarint(b, uint64(r-next)), byte(len(cells)))
		for _, c := range cells {
			b = binary.AppendUvarint(b, uint64(latest-c.time())<<rankBits|uint64(c.rank()))
		}
		next = r + 1
	}
	return binary.BigEndian.AppendUint32(b, crc32.ChecksumIEEE(b))
}

// Decode reads the binary form. Its errors wrap [rolling.ErrDamaged].
func Decode(data []byte) (*Sketch, error) {
	if len(data) < headerSize+crc32.Size || !bytes.HasPrefix(data, []byte(magic)) {
		return nil, damaged("it does not start as a sketch does")
	}
	if v := data[len(magic)]; v != version {
		return nil, fmt.Errorf("%w: it claims version %d of the format and this pgsnow reads version %d; upgrade pgsnow",
			rolling.ErrDamaged, v, version)
	}
	end := len(data) - crc32.Size
	if crc32.ChecksumIEEE(data[:end]) != binary.BigEndian.Uint32(data[end:]) {
		return nil, damaged("its checksum is wrong, so it was cut short or altered")
	}
	if data[len(magic)+1] != precision {
		return nil, damaged("its precision is unknown")
	}
	latest, n := binary.Varint(data[headerSize:end])
	if n <= 0 || latest < rule.MinTime || latest > rule.MaxTime {
		return nil, damaged("its time is out of range")
	}
	s := new(Sketch)
	for body, r := data[headerSize+n:end], 0; len(body) > 0; r++ {
		skipped, n := binary.Uvarint(body)
		if n <= 0 || n == len(body) || skipped >= uint64(registers-r) {
			return nil, damaged("a register is out of range")
		}
		r += int(skipped)
		cells, rest, ok := decodeCells(body[n+1:], int(body[n]), latest)
		if !ok {
			return nil, damaged("a register's contents are impossible")
		}
		s.set(r, cells)
		body = rest
	}
	return s, nil
}

func decodeCells(body []byte, count int, latest int64) (cells []cell, rest []byte, ok bool) {
	cells = make([]cell, count)
	for i := range cells {
		v, n := binary.Uvarint(body)
		t, rank := latest-int64(v>>rankBits), int(v&maxRank)
		if n <= 0 || t < rule.MinTime || rank == 0 {
			return nil, nil, false
		}
		if i > 0 && (rank >= cells[i-1].rank() || t <= cells[i-1].time()) {
			return nil, nil, false
		}
		cells[i], body = newCell(t, rank), body[n:]
	}
	return cells, body, count > 0
}

func damaged(why string) error {
	return fmt.Errorf("%w: %s; use an intact copy", rolling.ErrDamaged, why)
}
