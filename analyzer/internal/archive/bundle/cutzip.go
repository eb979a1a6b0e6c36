package bundle

import (
	"archive/zip"
	"bufio"
	"encoding/binary"
	"io"
	"math"
)

var little = binary.LittleEndian

// readCutZip reads an archive that has lost the central directory at its end, by the header before each member.
func (u *unpacking) readCutZip() error {
	damage := Damage{Problem: endsEarly("zip", "")}
	for damage.Offset < u.size {
		header, start, ok := u.localHeader(damage.Offset)
		if !ok {
			break
		}
		end, next := u.extent(header, start)
		name, err := u.admit(zipEntry(header))
		var short error
		if name != "" {
			content := zipMethods[header.Method](io.NewSectionReader(u.file, start, min(end, u.size)-start))
			_, short, err = u.keep(name, content)
			content.Close()
		}
		switch {
		case err != nil:
			return err
		case end > u.size:
			damage.Problem = endsEarly("zip", name)
		case short != nil:
			u.Damaged = append(u.Damaged, Damage{Name: name, Problem: "the member cannot be read to its end: " + short.Error()})
		}
		damage.Offset = min(next, u.size)
	}
	if damage.BytesLost = u.size - damage.Offset; hasAt(u.file, damage.Offset, "PK\x01\x02") {
		damage.Problem = "the zip archive's list of entries is cut or damaged; the members before it were read"
	}
	u.Damaged = append(u.Damaged, damage)
	return nil
}

// localHeader reads the header at an offset, and returns where the member's data starts.
func (u *unpacking) localHeader(offset int64) (_ *zip.FileHeader, data int64, ok bool) {
	in := io.NewSectionReader(u.file, offset, u.size-offset)
	var fixed struct {
		Magic                   [4]byte
		_, Flags, Method, _, _  uint16
		_, StoredSize, _        uint32
		NameLength, ExtraLength uint16
	}
	if binary.Read(in, little, &fixed) != nil || string(fixed.Magic[:]) != zipMember {
		return nil, 0, false
	}
	rest := make([]byte, int(fixed.NameLength)+int(fixed.ExtraLength))
	if _, err := io.ReadFull(in, rest); err != nil {
		return nil, 0, false
	}
	header := &zip.FileHeader{Name: string(rest[:fixed.NameLength]), Flags: fixed.Flags, Method: fixed.Method, CompressedSize64: uint64(fixed.StoredSize)}
	// Each extra field has an id and a length. Zip64's holds the expanded size and then the stored one.
	const zip64, zip64Length = 1, 20
	for extra := rest[fixed.NameLength:]; fixed.StoredSize == math.MaxUint32 && len(extra) >= zip64Length; {
		if little.Uint16(extra) == zip64 {
			header.CompressedSize64 = little.Uint64(extra[12:])
		}
		extra = extra[min(len(extra), 4+int(little.Uint16(extra[2:]))):]
	}
	return header, offset + int64(binary.Size(fixed)+len(rest)), true
}

// extent returns where a member's data ends and where the next header starts. Both are past the file's end if the member is cut.
func (u *unpacking) extent(header *zip.FileHeader, start int64) (end, next int64) {
	const sizeFollows = 8
	if header.Flags&sizeFollows == 0 {
		end = start + int64(min(header.CompressedSize64, uint64(u.size)))
		return end, end
	}
	// A descriptor follows the data: a magic number, a checksum, and the stored and expanded sizes in 4 or 8 bytes each.
	in := bufio.NewReader(io.NewSectionReader(u.file, start, u.size-start))
	for end = start; u.ctx.Err() == nil; {
		if found, _ := in.Peek(12); len(found) < 12 {
			break
		} else if string(found[:4]) == "PK\x07\x08" && little.Uint32(found[8:]) == uint32(end-start) {
			if hasAt(u.file, end+16, "PK") {
				return end, end + 16
			}
			return end, end + 24
		}
		_, _ = in.Discard(1) // This byte is buffered.
		end++
	}
	return u.size + 1, u.size + 1
}
