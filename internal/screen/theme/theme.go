// Package theme names the screen's colours by role and gives each role a value
// in four palettes.
package theme

import (
	"fmt"
	"image/color"
	"strings"
	"sync"
)

// Role is a colour named by what it is for.
type Role uint8

// The roles. The zero value is the page, so a zero cell is blank.
const (
	Page      Role = iota // the background
	Surface               // the background of dialogs and bars
	Highlight             // the background of the selection
	Text
	Strong
	Muted  // labels and units
	Faint  // what is empty or idle
	Border // frames that lack the focus
	Accent
	Good
	Warn
	Bad
	Shared   // blocks that several requests hold
	Cached   // blocks that can be reused or evicted
	Reserved // room promised to future output
	Mixed    // held by several requests, in a cell of many blocks
	Slate    // the patch behind a cached block
	Vacant   // the patch behind an empty block
	Reused   // the patch behind tokens that came from the cache
	firstHue
)

// hues is how many request colours there are before they repeat.
const hues = 10

// NumRoles is one more than the largest Role.
const NumRoles = int(firstHue) + 3*hues

// Hue returns the colour of the n-th request.
func Hue(n int) Role { return firstHue + Role(uint(n)%hues) }

// Soft returns a request's colour half faded into the page, and other roles as they are.
func (r Role) Soft() Role {
	if r >= firstHue && r < firstHue+hues {
		return r + hues
	}
	return r
}

// Wash returns a background for text that has a trace of a request's colour.
// For another role it is the selection's.
func (r Role) Wash() Role {
	if r >= firstHue && int(r) < NumRoles {
		return Hue(int(r-firstHue)) + 2*hues
	}
	return Highlight
}

// washPercent is how much of a colour remains in its wash.
const washPercent = 20

// Theme gives each role a colour.
type Theme struct {
	light bool
	rgb   [NumRoles]color.RGBA
	// basic holds each role's SGR foreground code among the 16 colours.
	basic [NumRoles]uint8
	codes [numProfiles]func() *Codes
}

// RGB returns a role's colour.
func (t *Theme) RGB(r Role) color.RGBA { return t.rgb[r] }

// Names lists the themes, the default first.
func Names() []string { return []string{"dark", "light", "high-contrast", "colour-blind"} }

// Named returns a theme by name. The empty name is the default.
func Named(name string) (*Theme, error) {
	switch strings.NewReplacer("-", "", "_", "", "colour", "color").Replace(strings.ToLower(name)) {
	case "", "dark":
		return Default(), nil
	case "light":
		return build(lightPalette()), nil
	case "highcontrast":
		return build(contrastPalette()), nil
	case "colorblind", "colorblindsafe":
		return build(colourBlindPalette()), nil
	}
	return nil, fmt.Errorf("unknown theme %q: use %s", name, strings.Join(Names(), ", "))
}

var dark = sync.OnceValue(func() *Theme { return build(darkPalette()) })

// Default returns the dark theme.
func Default() *Theme { return dark() }

func build(p palette) *Theme {
	t := &Theme{light: p.light}
	for r, v := range p.roles {
		t.rgb[r], t.basic[r] = rgb(v.rgb), v.basic
	}
	for i, v := range p.hues {
		r := Hue(i)
		t.rgb[r], t.basic[r] = rgb(v.rgb), v.basic
		t.rgb[r.Soft()], t.basic[r.Soft()] = blend(t.rgb[Page], t.rgb[r], p.softness), v.basic
		t.rgb[r.Wash()], t.basic[r.Wash()] = blend(t.rgb[Page], t.rgb[r], washPercent), v.basic
	}
	t.rgb[Reused], t.basic[Reused] = blend(t.rgb[Page], t.rgb[Good], washPercent/2), t.basic[Good]
	for p := range numProfiles {
		t.codes[p] = sync.OnceValue(func() *Codes { return t.encode(p) })
	}
	return t
}

func rgb(v uint32) color.RGBA {
	return color.RGBA{R: uint8(v >> 16), G: uint8(v >> 8), B: uint8(v), A: 0xff}
}

// blend returns the colour that lies the given percentage of the way from a to b.
func blend(a, b color.RGBA, percent int) color.RGBA {
	mix := func(x, y uint8) uint8 { return uint8((int(x)*(100-percent) + int(y)*percent) / 100) }
	return color.RGBA{R: mix(a.R, b.R), G: mix(a.G, b.G), B: mix(a.B, b.B), A: 0xff}
}
