package markdown

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/brainflame/brainflame/internal/plain"
)

func rendered(source string, width int) (lines []Line) {
	for _, part := range Parts(source) {
		lines = append(lines, Render(part, width)...)
	}
	return lines
}

func shown(source string, width int) string {
	var texts []string
	for _, line := range rendered(source, width) {
		texts = append(texts, strings.TrimRight(line.String(), " "))
	}
	return strings.Join(texts, "\n")
}

func TestAReplyIsLaidOut(t *testing.T) {
	for source, want := range map[string]string{
		"# Refunds\n\nWithin **90 days**,\nsee `policy.md`.":     "Refunds\n\nWithin 90 days,\nsee policy.md.",
		"- one two three four five six seven\n  1. in\n  2. out": "• one two three four five six\n  seven\n  1. in\n  2. out",
		"3) a\n\n4) b":                                          "3) a\n\n4) b",
		"> said\n> twice\n\n---":                                "│ said\n│ twice\n\n" + strings.Repeat("─", 30),
		"[here](https://a.example) ![x](y)":                     "here (https://a.example) x (y)",
		"<script>\nalert(1)\n</script>\n\na <b>c</b>":           "<script>\nalert(1)\n</script>\n\na <b>c</b>",
		"\\*a\\* &amp; &#27;[2J \\&amp; `&lt;`":                 "*a* & \uFFFD[2J &amp; &lt;",
		"Run:\n```go\nif x {\n\ty()":                            "Run:\n  if x {\n      y()",
		"**not closed, [nor](this":                              "**not closed, [nor](this",
		"| item | price |\n|---|--:|\n| tea | 4 |\n| 荷物 | 12 |": "item  price\n───────────\ntea       4\n荷物     12",
		"|a|b|\n|-|-|\n|x|one two three four five six seven|":   "a  b\n" + strings.Repeat("─", 30) + "\nx  one two three four five six\n   seven",
		strings.Repeat("荷物", 8):                                 strings.Repeat("荷物", 7) + "荷\n物",
		"one\r\n\r\ntwo\r\n":                                    "one\n\ntwo",
		"[1]: https://a.example":                                "[1]: https://a.example",
	} {
		if diff := cmp.Diff(want, shown(source, 30)); diff != "" {
			t.Errorf("%q is shown wrongly:\n%s", source, diff)
		}
	}
}

func TestMarksBecomeStyles(t *testing.T) {
	const source = "## Head\n***both*** ~~gone~~ `code`\n```ts\nconst s = \"a\\\"b\" + 12 // why\n```\n```sh\necho $# it's\n```"
	var styled []Run
	for _, line := range rendered(source, 80) {
		styled = append(styled, slices.DeleteFunc(line, func(r Run) bool { return r.Style&^Mark == 0 || r.Text == "" })...)
	}
	want := []Run{
		{Heading, "Head"}, {Bold | Italic, "both"}, {Struck, "gone"}, {Code, "code"},
		{Keyword, "const"}, {Quoted, `"a\"b"`}, {Number, "12"}, {Comment, "// why"},
	}
	if diff := cmp.Diff(want, styled); diff != "" {
		t.Error(diff)
	}
}

func TestALongReplyLooksAsIfItWereOnePart(t *testing.T) {
	var source strings.Builder
	for i := range 100 {
		fmt.Fprintf(&source, "%d. Step **%d**\n\n     More about it.\n\n", i+1, i)
	}
	source.WriteString("```go\n" + strings.Repeat("return *p * *q // # no heading\n", 400) + "```\n\nThe *end*.")
	parts := Parts(source.String())
	if len(parts) < 10 {
		t.Fatalf("it has only %d parts", len(parts))
	}
	var whole []string
	for _, line := range Render(source.String(), 60) {
		whole = append(whole, strings.TrimRight(line.String(), " "))
	}
	if diff := cmp.Diff(strings.Join(whole, "\n"), shown(source.String(), 60)); diff != "" {
		t.Error(diff)
	}
}

var scraps = []string{
	"*", "**", "_", "`", "```", "```go\n", "\n", "\n\n", "> ", "- ", "1. ", "[", "](", ")", "|", "\n|-|-|\n", "<", ">", "    ", "\t",
	"word ", "荷物", "👩‍👩‍👧", "\x1b[2J", "\u202e", "&#7;", "\\", "# ", "\r", "\xff",
}

func TestAnyTextStaysTextWithinItsWidth(t *testing.T) {
	random := rand.New(rand.NewPCG(15, 1))
	for range 300 {
		var source string
		for range random.IntN(1 << random.IntN(13)) {
			source += scraps[random.IntN(len(scraps))]
		}
		width := 4 + random.IntN(80)
		for _, line := range rendered(source, width) {
			if line.width() > width || plain.Line(line.String()) != line.String() {
				t.Fatalf("at a width of %d, %q has the line %q", width, source, line)
			}
		}
		all := Parts(source)
		sofar := Parts(source[:strings.LastIndexByte(source[:len(source)/2], '\n')+1])
		settled := max(len(sofar)-1, 0)
		if !slices.Equal(sofar[:settled], all[:settled]) {
			t.Fatalf("as %q grew, a part before its last changed", source)
		}
	}
}

var hostile = map[string]string{
	"prose":    "Some **words** with a [link](https://a.example) and `code`, as a model writes them.\n\n",
	"code":     "```ts\n" + strings.Repeat("const total = items.reduce((sum, item) => sum + item.price, 0) // all\n", 20) + "```\n",
	"brackets": "[", "links": "[a](", "stars": "*a ", "pairs": "*a _b ", "quotes": ">", "lists": "- ", "ticks": "a`", "tags": "<a ",
	"few-brackets": "[a](b c ", "cells": "|" + strings.Repeat("a|", 300) + "\n|" + strings.Repeat("-|", 300) + "\n" + strings.Repeat("x\n", 900),
	"nested": strings.Repeat("> ", 11) + "a\n", "entities": "&#x41;",
}

func TestNoPartIsLong(t *testing.T) {
	for name, unit := range hostile {
		for _, part := range Parts(strings.Repeat(unit, 100_000/len(unit))) {
			if len(part) > longestPart+usualPart {
				t.Fatalf("%s has a part of %d bytes", name, len(part))
			}
		}
	}
}

// BenchmarkPart renders the longest part that a text can have. Prose is the baseline.
func BenchmarkPart(b *testing.B) {
	for name, unit := range hostile {
		part := Parts(strings.Repeat(unit, 10_000/len(unit)))[0]
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				Render(part, 100)
			}
		})
	}
}
