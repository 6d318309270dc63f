package view

import (
	"fmt"
	"strconv"
	"strings"

	"batchscope/internal/analysis/report"
)

// key is an entry of a legend.
func key(glyph string, s style, meaning string) rich { return say(glyph, s).Add(" "+meaning, muted) }

// figure is a number with its unit.
func figure[N int | int32 | int64](n N, unit string) rich { return key(count(n), plain, unit) }

func count[N int | int32 | int64](n N) string { return report.Count(int64(n)) }

// counted is report.Counted with the number standing out.
func counted(n int, noun string) rich {
	number, words, _ := strings.Cut(report.Counted(n, noun), " ")
	return key(number, plain, words)
}

// brief spells a count in at most four columns: 9999, 12k, 1.2M.
func brief[N int | int32 | int64](n N) string {
	switch v := float64(n); {
	case v < 1e4:
		return strconv.Itoa(int(n))
	case v < 999_500:
		return strconv.FormatFloat(v/1e3, 'f', 0, 64) + "k"
	case v < 9_950_000:
		return strconv.FormatFloat(v/1e6, 'f', 1, 64) + "M"
	default:
		return strconv.FormatFloat(v/1e6, 'f', 0, 64) + "M"
	}
}

func share[N int | int32 | int64](part, whole N) float64 {
	if whole <= 0 {
		return 0
	}
	return float64(part) / float64(whole)
}

// shortDuration is report.Duration in at most eight columns.
func shortDuration(us int64) string {
	switch seconds := us/1e6 + us%1e6/5e5; {
	case seconds >= 100*3600:
		return brief(seconds/3600) + " h"
	case seconds >= 3600:
		return fmt.Sprintf("%dh%02dm", seconds/3600, seconds/60%60)
	case seconds >= 120:
		return fmt.Sprintf("%dm%02ds", seconds/60, seconds%60)
	case us >= 100 && us < 1000:
		return fmt.Sprintf("%.2f ms", float64(us)/1e3)
	}
	return report.Duration(us)
}
