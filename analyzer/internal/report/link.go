package report

import "slices"

// A Link names what `spanmend show` must open for the reader to see a finding. As a Block it becomes
// that Command; on a Cell, a command under the cell's row. Write leaves it out if the Document has no Opener.
type Link struct {
	// Flags select the finding, as in "--span", "00f067aa0ba902b7".
	Flags []string
	// Against is the run to set beside it, if any. InBaseline is true if that run is in the first of two inputs. The finding is in the last.
	Against    string
	InBaseline bool
}

// LinkTo returns the Link of the given flags.
func LinkTo(flags ...string) Link { return Link{Flags: flags} }

// Linked returns the cell with a Link for its row.
func (c Cell) Linked(link Link) Cell {
	c.Link = &link
	return c
}

func (Link) kind() string { return "link" }

// withCommands returns the blocks with their links as commands.
func withCommands(blocks []Block, opener func(Link) string) (resolved []Block) {
	for _, block := range blocks {
		switch b := block.(type) {
		case Link:
			if opener == nil {
				continue
			}
			block = Command(opener(b))
		case Table:
			for i, row := range b.Rows {
				if at := slices.IndexFunc(row, func(c Cell) bool { return c.Link != nil }); at >= 0 && opener != nil {
					if b.commands == nil {
						b.commands = make([]string, len(b.Rows))
					}
					b.commands[i] = opener(*row[at].Link)
				}
			}
			block = b
		}
		resolved = append(resolved, block)
	}
	return resolved
}

// command returns the escaped command that opens a row, or "".
func (t Table) command(row int) string {
	if t.commands == nil {
		return ""
	}
	return Safe(cut(t.commands[row], limitProseCharacters))
}
