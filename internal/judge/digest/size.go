package digest

import "unsafe"

// EntryBytes is about what a map spends on an entry and a small value.
const EntryBytes = 128

const linkBytes = int(unsafe.Sizeof(sharedLink{}))

// SliceBytes returns the bytes of a slice's array.
func SliceBytes[T any](list []T) int {
	var item T
	return cap(list) * int(unsafe.Sizeof(item))
}

func textBytes(list []string) int {
	size := SliceBytes(list)
	for _, text := range list {
		size += len(text)
	}
	return size
}

// Bytes returns about how much memory the finding holds.
func (f *Finding) Bytes() int {
	size := int(unsafe.Sizeof(*f)) + len(f.Tool) + SliceBytes(f.Operators) + SliceBytes(f.Skipped) + SliceBytes(f.Evidence)
	for _, fact := range f.Evidence {
		size += len(fact.Text) + textBytes(fact.List)
	}
	return size
}

// Bytes returns about how much memory the list holds.
func (l *ToolList) Bytes() int {
	return int(unsafe.Sizeof(*l)) + textBytes(l.Names) + SliceBytes(l.Each) + len(l.Text)
}

// Bytes returns about how much memory the digest holds, without what it has from an Interner.
func (d *Digest) Bytes() int {
	size := int(unsafe.Sizeof(*d)) + SliceBytes(d.Steps) + SliceBytes(d.Findings) + SliceBytes(d.Notes) + len(d.Notes)*EntryBytes
	for _, f := range d.Findings {
		if len(f.Evidence) > 0 {
			size += f.Bytes()
		}
	}
	if call := d.Call; call != nil {
		size += int(unsafe.Sizeof(*call)+unsafe.Sizeof(*call.Prompt)) + len(call.ResponseID)
		if call.Usage.Extras != nil || call.Usage.Passes != nil {
			size += 2 * EntryBytes
		}
	}
	return size
}
