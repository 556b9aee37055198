package markdown

import (
	"slices"
	"strings"

	extended "github.com/yuin/goldmark/extension/ast"
)

const (
	columnGap = 2
	// narrowestColumn is how far a column is squeezed before the table gives up its columns.
	narrowestColumn = 6
)

func (r renderer) table(table *extended.Table, width int) (lines []Line) {
	var rows [][]Line
	widths := make([]int, len(table.Alignments))
	style := Bold
	for row := table.FirstChild(); row != nil; row = row.NextSibling() {
		var cells []Line
		for cell := row.FirstChild(); cell != nil && len(cells) < len(widths); cell = cell.NextSibling() {
			runs := r.inlines(nil, cell, style)
			widths[len(cells)] = max(widths[len(cells)], runs.width(), 1)
			cells = append(cells, runs)
		}
		rows = append(rows, cells)
		style = 0
	}
	if !squeeze(widths, width) {
		return looseRows(rows, width)
	}
	for i, cells := range rows {
		lines = append(lines, alignedRow(cells, widths, table.Alignments)...)
		if i == 0 {
			lines = append(lines, Line{{Mark, strings.Repeat("─", tableWidth(widths))}})
		}
	}
	return lines
}

func tableWidth(widths []int) int {
	all := columnGap * (len(widths) - 1)
	for _, width := range widths {
		all += width
	}
	return all
}

// squeeze narrows the widest columns until the table fits, and reports whether it does.
func squeeze(widths []int, room int) bool {
	for excess := tableWidth(widths) - room; excess > 0; excess-- {
		widest := slices.Index(widths, slices.Max(widths))
		if widths[widest] <= narrowestColumn {
			return false
		}
		widths[widest]--
	}
	return true
}

func alignedRow(cells []Line, widths []int, alignments []extended.Alignment) (lines []Line) {
	left := 0
	var used []int
	for column, cell := range cells {
		for y, part := range wrap(cell, widths[column]) {
			if y == len(lines) {
				lines = append(lines, nil)
				used = append(used, 0)
			}
			x := left
			if alignments[column] == extended.AlignRight {
				x += widths[column] - part.width()
			}
			lines[y] = append(lines[y], Run{Text: strings.Repeat(" ", max(x-used[y], 0))})
			lines[y] = append(lines[y], part...)
			used[y] = x + part.width()
		}
		left += widths[column] + columnGap
	}
	return lines
}

// looseRows is for a table with too many columns for the width.
func looseRows(rows [][]Line, width int) (lines []Line) {
	for _, cells := range rows {
		var row Line
		for i, cell := range cells {
			if i > 0 {
				row = append(row, Run{Mark, " │ "})
			}
			row = append(row, cell...)
		}
		lines = append(lines, wrap(row, width)...)
	}
	return lines
}
