package report

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/spanmend/spanmend/internal/lazy"
)

//nolint:unparam // It has the signature of every writer.
func writeMarkdown(out *bytes.Buffer, doc Document) error {
	fmt.Fprintf(out, "# %s\n", markdownText(doc.Title))
	if doc.Subject != "" {
		fmt.Fprintf(out, "\n%s\n", markdownParagraph(doc.Subject))
	}
	for _, section := range doc.Sections {
		var body strings.Builder
		for _, block := range section.Blocks {
			if text := markdownBlock(block); text != "" {
				fmt.Fprintf(&body, "\n%s\n", text)
			}
		}
		// A section of charts alone has nothing to show here.
		if section.Title != "" && body.Len() > 0 {
			fmt.Fprintf(out, "\n## %s\n", markdownText(section.Title))
		}
		out.WriteString(body.String())
	}
	return nil
}

func markdownBlock(block Block) string {
	switch block := block.(type) {
	case Paragraph:
		if block.Lead {
			return "**" + markdownText(strings.TrimSpace(block.Text)) + "**"
		}
		if block.Tone == Warn || block.Tone == Bad {
			return "> " + markdownLine(block.Text)
		}
		return markdownParagraph(block.Text)
	case List:
		items := make([]string, len(block))
		for i, item := range block {
			items[i] = "- " + markdownLine(item)
		}
		return strings.Join(items, "\n")
	case Command:
		return fenced("sh", Safe(string(block)))
	case Transcript:
		return fenced("text", strings.Join(block.text(), "\n"))
	case Table:
		return markdownTable(block)
	}
	return ""
}

var backticks = lazy.Regexp("`+")

// fenceFor returns at least so many backticks, and more than text has in a row, so that text cannot close them.
func fenceFor(text string, least int) string {
	for _, run := range backticks().FindAllString(text, -1) {
		least = max(least, len(run)+1)
	}
	return strings.Repeat("`", least)
}

func fenced(language, text string) string {
	fence := fenceFor(text, 3)
	return fence + language + "\n" + text + "\n" + fence
}

func markdownTable(table Table) string {
	lines := make([]string, 2+len(table.Rows))
	for i, column := range table.Columns {
		rule := "| --- "
		if column.Numeric {
			rule = "| ---: "
		}
		lines[0] += "| " + markdownText(column.Title) + " "
		lines[1] += rule
		for row := range table.Rows {
			lines[2+row] += "| " + markdownCell(table.cell(row, i)) + " "
		}
		if table.hasBars(i) {
			lines[0] += "|  "
			lines[1] += "| --- "
			for row := range table.Rows {
				lines[2+row] += "| " + bar(table.cell(row, i).Bar) + " "
			}
		}
	}
	if table.commands != nil {
		lines[0] += "| Open with "
		lines[1] += "| --- "
		for row := range table.Rows {
			lines[2+row] += "| " + markdownCell(ID(table.commands[row])) + " "
		}
	}
	return strings.Join(lines, "|\n") + "|"
}

func markdownCell(cell Cell) string {
	text := strings.TrimSpace(cell.shown())
	switch {
	case text == "":
		return ""
	case cell.ID && !strings.ContainsAny(text, "`|"):
		return "`" + text + "`"
	case cell.Tone == Bad:
		return "**" + markdownText(text) + "**"
	}
	return markdownText(text)
}

var (
	// A word never holds a backtick or a pipe, so it is safe between backticks, also in a table.
	markdownWord = lazy.Regexp("[^ `|]+|[`|]")
	// Renderers turn these into links, mentions or emoji even when they are escaped. Only a code span stops that.
	markdownLinked = lazy.Regexp(`(?i)://|www\.|@|#\d|gh-\d|:[a-z0-9_+-]*[a-z][a-z0-9_+-]*:|:[+-]?\d+:$`)
	// An underscore between letters is no emphasis.
	markdownMarkup = lazy.Regexp("[\\\\`|*\\[\\]<>&~$#{}]|\\b_+|_+\\b")
	// These start a list, a rule or a heading's underline at the start of a line.
	markdownBlockStart = lazy.Regexp(`^(\d*)([-+=]|[.)](?: |$))`)
)

// markdownText returns text that renders as itself within a line.
func markdownText(text string) string {
	return markdownWord().ReplaceAllStringFunc(Safe(text), func(word string) string {
		if markdownLinked().MatchString(word) {
			return "`" + word + "`"
		}
		return markdownMarkup().ReplaceAllStringFunc(word, func(marks string) string {
			return `\` + strings.Join(strings.Split(marks, ""), `\`)
		})
	})
}

// markdownLine returns text that renders as itself at the start of a line.
func markdownLine(text string) string {
	return markdownBlockStart().ReplaceAllString(markdownText(strings.TrimSpace(text)), `${1}\${2}`)
}

// markdownParagraph is markdownLine for text that has no mark before it, and so starts a line of the output too.
func markdownParagraph(text string) string {
	if !opensPlainly(Safe(text)) {
		text = proseGuard + text
	}
	return markdownLine(text)
}
