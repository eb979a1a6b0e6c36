// Package bundle reads the members of zip and tar archives, and knows no format of traces.
//
// A compressed member cannot be read from the middle, and every input is read more than once. So a Spool copies
// the members, end to end, into one temporary file that has no name. A member's own name is only ever a label.
package bundle

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/spanmend/spanmend/analyzer/internal/archive/frame"
	"github.com/spanmend/spanmend/analyzer/internal/tempfile"
)

const (
	limitEntries = 100_000
	// The members of one archive may have limitBytes, and past limitBytesOfAnyRatio at most limitRatio times the archive's size.
	limitBytes           = 32 << 30
	limitBytesOfAnyRatio = 256 << 20
	limitRatio           = 1_000
	// limitNameBytes is where a member's name is cut.
	limitNameBytes = 1_000
)

// Contents is what an archive holds. Folders and macOS's metadata are left out.
type Contents struct {
	// Members is in the order in which a folder's files are read.
	Members []Member
	Skipped []Skipped
	Damaged []Damage
}

// A Member is a regular file in an archive, or as much of it as the archive has.
type Member struct {
	Name    string
	Content *io.SectionReader
	// MaxContent is, for a member that is compressed itself, its share of frame.MaxContent of the archive.
	MaxContent int64
}

// Skipped is an entry that cannot be read.
type Skipped struct {
	Name, Reason string
	// HasContent is false for a link or a device.
	HasContent bool
}

// Damage is a fault of one member or, if Name is empty, of the archive.
type Damage struct {
	Name string
	// Offset counts decompressed bytes. BytesLost leaves out what cannot be known, such as the members after a cut.
	Offset, BytesLost int64
	Problem           string
}

// A Refusal is the error for an archive of which nothing is read, most often because it is past a limit.
type Refusal string

func (r Refusal) Error() string { return string(r) }

func pastLimit(format string, args ...any) error {
	return Refusal(fmt.Sprintf(format, args...) + "; unpack it first if that is right")
}

// ErrDocument is the Refusal of a zip archive that only wraps a document.
const ErrDocument = Refusal("an Office document")

var errEntries = pastLimit("the archive has more than the limit of %d entries", limitEntries)

// Is tells whether a file is a zip archive, or a tar archive that is plain or compressed.
func Is(ctx context.Context, file io.ReaderAt, size int64) bool {
	return isZip(file) || isTar(ctx, file, size)
}

// A Spool holds the members of any number of archives until Close. The zero value is ready.
type Spool struct {
	file   *os.File
	size   int64
	buffer []byte
}

// Close ends the life of every Member.
func (s *Spool) Close() error {
	file := s.file
	if *s = (Spool{}); file == nil {
		return nil
	}
	return file.Close()
}

// Unpack reads a file for which Is is true. Damage is no error.
func (s *Spool) Unpack(ctx context.Context, file io.ReaderAt, size int64) (_ Contents, err error) {
	if s.file == nil {
		if s.file, err = tempfile.New("spanmend-members-"); err != nil {
			return Contents{}, noRoom(err)
		}
		s.buffer = make([]byte, 128<<10)
	}
	u, start := unpacking{ctx: ctx, spool: s, file: file, size: size}, s.size
	read := u.readTar
	if isZip(file) {
		read = u.readZip
	}
	if err := errors.Join(read(), ctx.Err()); err != nil {
		s.size = start
		_ = s.file.Truncate(start) // This only frees space.
		return Contents{}, err
	}
	slices.SortStableFunc(u.Members, func(a, b Member) int { return slices.Compare(strings.Split(a.Name, "/"), strings.Split(b.Name, "/")) })
	u.shareExpansion()
	return u.Contents, nil
}

func noRoom(err error) error {
	return fmt.Errorf("cannot keep a copy of its members: %w; set TMPDIR to a folder with room, or unpack it first", err)
}

// An unpacking is the reading of one archive.
type unpacking struct {
	Contents
	ctx   context.Context
	spool *Spool
	file  io.ReaderAt
	size  int64
	// entries and expanded are what counts against the limits so far.
	entries  int
	expanded int64
}

// allow returns an error unless the members may have so many more bytes.
func (u *unpacking) allow(more uint64) error {
	switch total := u.expanded + int64(min(more, limitBytes+1)); {
	case total > limitBytes:
		return pastLimit("the archive expands to more than the limit of %d GiB", limitBytes>>30)
	case total > max(limitBytesOfAnyRatio, u.size*limitRatio):
		return pastLimit("the archive expands more than the limit of %d times", limitRatio)
	}
	return u.ctx.Err()
}

// An entry is a header of either kind of archive.
type entry struct {
	name   string
	folder bool
	// unreadable is the reason to skip it, if there is one.
	unreadable string
}

const (
	isLink       = "a link, which is not followed in an archive"
	isNotRegular = "not a regular file"
)

// admit counts an entry, and returns its name if its content is to be kept.
func (u *unpacking) admit(e entry) (name string, err error) {
	if u.entries++; u.entries > limitEntries {
		return "", errEntries
	}
	// Some of Windows's tools write backslashes.
	name = strings.ReplaceAll(e.name[:min(len(e.name), limitNameBytes)], `\`, "/")
	if e.folder || strings.HasSuffix(name, "/") {
		return "", nil
	}
	name = strings.Clone(path.Clean("/" + name)[1:])
	switch base := path.Base(name); {
	case strings.HasPrefix(base, "._") || base == ".DS_Store" || strings.Contains("/"+name, "/__MACOSX/"):
		return "", nil
	case name == "":
		name = "(no name)"
	}
	if e.unreadable != "" {
		u.Skipped = append(u.Skipped, Skipped{name, e.unreadable, e.unreadable != isLink && e.unreadable != isNotRegular})
		return "", nil
	}
	return name, nil
}

// keep copies a member as far as it can be read, and returns its length and what stopped it short.
func (u *unpacking) keep(name string, content io.Reader) (length int64, short, err error) {
	s := u.spool
	for short == nil {
		var n int
		n, short = content.Read(s.buffer)
		if err := u.allow(uint64(n)); err != nil {
			return 0, nil, err
		}
		if _, err := s.file.WriteAt(s.buffer[:n], s.size); err != nil {
			return 0, nil, noRoom(err)
		}
		length, s.size, u.expanded = length+int64(n), s.size+int64(n), u.expanded+int64(n)
	}
	if errors.Is(short, io.EOF) {
		short = nil
	}
	if length > 0 || short == nil {
		u.Members = append(u.Members, Member{Name: name, Content: io.NewSectionReader(s.file, s.size-length, length)})
	}
	return length, short, nil
}

// shareExpansion limits the compressed members together, or two layers of compression would multiply their limits.
func (u *unpacking) shareExpansion() {
	var compressed []*Member
	var total int64
	for i := range u.Members {
		if m := &u.Members[i]; frame.IsCompressed(m.Content) {
			compressed, total = append(compressed, m), total+m.Content.Size()
		}
	}
	for _, m := range compressed {
		m.MaxContent = 1 + int64(float64(frame.MaxContent(u.size))*float64(m.Content.Size())/float64(total))
	}
}

// endsEarly describes a cut, in the member of that name if there is one.
func endsEarly(kind, member string) string {
	if member != "" {
		member = ", in " + member
	}
	return fmt.Sprintf("the %s archive ends early%s, so any later members are missing", kind, member)
}
