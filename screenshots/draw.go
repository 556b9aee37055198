package main

import (
	"image"
	"image/color"
	"image/draw"
	"image/png"
	"os"
	"strings"
	"unicode/utf8"

	"codeberg.org/go-fonts/dejavu/dejavusansmono"
	"codeberg.org/go-fonts/dejavu/dejavusansmonobold"
	uv "github.com/charmbracelet/ultraviolet"
	"golang.org/x/image/font"
	"golang.org/x/image/font/opentype"
	"golang.org/x/image/math/fixed"
)

const cellWidth, cellHeight, baseline, margin = 9, 19, 14, 10

// A camera draws a terminal's cells as a terminal would.
type camera struct {
	faces      [2]font.Face // regular and bold
	ink, paper color.Color
}

func newCamera(light bool) (*camera, error) {
	c := &camera{ink: color.RGBA{0xd8, 0xde, 0xe9, 0xff}, paper: color.RGBA{0x14, 0x18, 0x1f, 0xff}}
	if light {
		c.ink, c.paper = color.RGBA{0x24, 0x29, 0x2f, 0xff}, color.RGBA{0xfb, 0xfb, 0xf8, 0xff}
	}
	for i, data := range [][]byte{dejavusansmono.TTF, dejavusansmonobold.TTF} {
		parsed, err := opentype.Parse(data)
		if err == nil {
			c.faces[i], err = opentype.NewFace(parsed, &opentype.FaceOptions{Size: 15, DPI: 72})
		}
		if err != nil {
			return nil, err
		}
	}
	return c, nil
}

func (c *camera) save(path string, rows [][]uv.Cell) error {
	picture := image.NewRGBA(image.Rect(0, 0, len(rows[0])*cellWidth+2*margin, len(rows)*cellHeight+2*margin))
	fill(picture, picture.Bounds(), c.paper)
	for _, backgrounds := range []bool{true, false} { // a glyph may reach into the next cell
		for y, row := range rows {
			for x, cell := range row {
				c.cell(picture, image.Rect(0, 0, cellWidth*cell.Width, cellHeight).Add(image.Pt(margin+x*cellWidth, margin+y*cellHeight)), cell, backgrounds)
			}
		}
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	if err := (&png.Encoder{CompressionLevel: png.BestCompression}).Encode(file, picture); err != nil {
		return err
	}
	return file.Close()
}

func fill(picture draw.Image, box image.Rectangle, with color.Color) {
	draw.Draw(picture, box, image.NewUniform(with), image.Point{}, draw.Over)
}

func (c *camera) cell(picture draw.Image, box image.Rectangle, cell uv.Cell, background bool) {
	ink, paper, attributes := c.ink, c.paper, cell.Style.Attrs
	if cell.Style.Fg != nil {
		ink = cell.Style.Fg
	}
	if cell.Style.Bg != nil {
		paper = cell.Style.Bg
	}
	if attributes&uv.AttrReverse != 0 {
		ink, paper = paper, ink
	}
	if attributes&uv.AttrFaint != 0 {
		faint := color.NRGBAModel.Convert(ink).(color.NRGBA)
		faint.A = 0x98
		ink = faint
	}
	if background {
		fill(picture, box, paper)
		return
	}
	if cell.Style.Underline != 0 {
		fill(picture, image.Rect(box.Min.X, box.Max.Y-2, box.Max.X, box.Max.Y-1), ink)
	}
	// Terminals draw blocks and rules themselves, so that neighbours join.
	glyph, _ := utf8.DecodeRuneInString(cell.Content)
	middle := box.Min.Add(image.Pt(cellWidth/2, cellHeight/2))
	switch {
	case glyph >= '▁' && glyph <= '█':
		fill(picture, image.Rect(box.Min.X, box.Max.Y-int(glyph-'▀')*cellHeight/8, box.Max.X, box.Max.Y), ink)
	case glyph >= '▉' && glyph <= '▏':
		fill(picture, image.Rect(box.Min.X, box.Min.Y, box.Min.X+(int('▐'-glyph)*cellWidth+4)/8, box.Max.Y), ink)
	case glyph == '░':
		shade := color.NRGBAModel.Convert(ink).(color.NRGBA)
		shade.A -= shade.A / 3
		for y := box.Min.Y; y < box.Max.Y; y += 2 {
			for x := box.Min.X + y/2%2; x < box.Max.X; x += 2 {
				fill(picture, image.Rect(x, y, x+1, y+1), shade)
			}
		}
	case strings.ContainsRune("─│┬┴┼", glyph):
		if glyph != '│' {
			fill(picture, image.Rect(box.Min.X, middle.Y, box.Max.X, middle.Y+1), ink)
		}
		whole := [2]int{box.Min.Y, box.Max.Y}
		reach := map[rune][2]int{'│': whole, '┼': whole, '┬': {middle.Y, box.Max.Y}, '┴': {box.Min.Y, middle.Y}}[glyph]
		fill(picture, image.Rect(middle.X, reach[0], middle.X+1, reach[1]), ink)
	default:
		pen := font.Drawer{Dst: picture, Src: image.NewUniform(ink), Face: c.faces[attributes&uv.AttrBold], Dot: fixed.P(box.Min.X, box.Min.Y+baseline)}
		pen.DrawString(cell.Content)
	}
}
