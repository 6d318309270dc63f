package theme

import (
	"image/color"
	"math"
	"strings"
	"testing"
)

// contrast is the ratio of the Web Content Accessibility Guidelines.
func contrast(a, b color.Color) float64 {
	luminance := func(c color.Color) float64 {
		linear := func(v uint32) float64 {
			x := float64(v) / 0xffff
			if x <= 0.04045 {
				return x / 12.92
			}
			return math.Pow((x+0.055)/1.055, 2.4)
		}
		r, g, b, _ := c.RGBA()
		return 0.2126*linear(r) + 0.7152*linear(g) + 0.0722*linear(b) + 0.05
	}
	return max(luminance(a)/luminance(b), luminance(b)/luminance(a))
}

func TestTextIsReadableInEveryTheme(t *testing.T) {
	roles := []Role{Text, Strong, Muted, Accent, Good, Warn, Bad, Shared, Cached, Reserved}
	for i := range hues {
		roles = append(roles, Hue(i))
	}
	for _, name := range Names() {
		theme, err := Named(name)
		if err != nil {
			t.Fatal(err)
		}
		least := 4.5
		if name == "high-contrast" {
			least = 7
		}
		for _, role := range roles {
			ink := theme.RGB(role)
			if c := contrast(ink, theme.RGB(Page)); c < least {
				t.Errorf("%s: role %d has a contrast of %.1f on the page, want %.1f", name, role, c, least)
			}
			for _, bg := range []Role{Page, Surface, Highlight} {
				if c := min(contrast(ink, theme.RGB(bg)), contrast(nearest256(ink), nearest256(theme.RGB(bg)))); c < 3 {
					t.Errorf("%s: role %d has a contrast of %.1f on role %d, in true or 256 colours", name, role, c, bg)
				}
			}
		}
	}
}

func TestNamed(t *testing.T) {
	for spelling, want := range map[string]palette{
		"": darkPalette(), "Light": lightPalette(), "high_contrast": contrastPalette(),
		"colorblind": colourBlindPalette(), "colour-blind-safe": colourBlindPalette(),
	} {
		if theme, err := Named(spelling); err != nil || theme.rgb != build(want).rgb {
			t.Errorf("Named(%q) = %v, %v; want %v", spelling, theme, err, want)
		}
	}
	if _, err := Named("pink"); err == nil || !strings.Contains(err.Error(), "dark, light") {
		t.Errorf("an unknown theme gave %v, want the choices", err)
	}
}
