// Package export writes the screen's frames as text, pictures and animations,
// without a terminal or an outside program. The same frames give the same bytes.
package export

import (
	"fmt"
	"image/png"
	"io"
	"path/filepath"
	"strings"
	"time"

	"batchscope/internal/screen/view"
)

// Format is a kind of file, named by its extension.
type Format string

// The formats.
const (
	FormatText Format = "txt"
	FormatSVG  Format = "svg"
	FormatPNG  Format = "png"
	FormatGIF  Format = "gif"
	FormatCast Format = "cast" // asciicast v2
	FormatHTML Format = "html"
)

// ParseFormat finds a format by its name, in any case.
func ParseFormat(name string) (Format, error) {
	switch format := Format(strings.ToLower(name)); format {
	case FormatText, FormatSVG, FormatPNG, FormatGIF, FormatCast, FormatHTML:
		return format, nil
	}
	return "", fmt.Errorf("unknown format %q; use txt, svg, png, gif, cast or html", name)
}

// FormatOf tells a file's format by its name.
func FormatOf(path string) (Format, error) {
	format, err := ParseFormat(strings.TrimPrefix(filepath.Ext(path), "."))
	if err != nil {
		return "", fmt.Errorf("cannot tell the format of %q; end its name in .txt, .svg, .png, .gif, .cast or .html", path)
	}
	return format, nil
}

// Animated reports whether the format holds more than one frame.
func (f Format) Animated() bool { return f == FormatGIF || f == FormatCast || f == FormatHTML }

// Raster reports whether the format holds pixels, drawn with the embedded font.
func (f Format) Raster() bool { return f == FormatPNG || f == FormatGIF }

// defaultScale makes a PNG sharp on a slide, and keeps a GIF small.
func (f Format) defaultScale() int {
	if f == FormatPNG {
		return 2
	}
	return 1
}

// PNG writes one frame as a PNG.
func PNG(w io.Writer, f *view.Frame) error {
	return newEncoder(w, FormatPNG, FormatPNG.defaultScale()).add(f, 0)
}

// encoder writes frames of one size, each shown for a while. One of a format
// that is not animated takes a single frame.
type encoder interface {
	add(f *view.Frame, hold time.Duration) error
	close() error
}

func newEncoder(w io.Writer, format Format, scale int) encoder {
	switch format {
	case FormatGIF:
		return &gifEncoder{w: w, stencils: newStencils(scale)}
	case FormatCast:
		return &castEncoder{w: w}
	case FormatPNG:
		return still(func(f *view.Frame) error { return png.Encode(w, paint(f, newStencils(scale))) })
	case FormatSVG:
		return still(func(f *view.Frame) error { return writeSVG(w, f, scale) })
	}
	return still(func(f *view.Frame) error {
		_, err := io.WriteString(w, f.Text()+"\n")
		return err
	})
}

type still func(*view.Frame) error

func (s still) add(f *view.Frame, _ time.Duration) error { return s(f) }
func (s still) close() error                             { return nil }
