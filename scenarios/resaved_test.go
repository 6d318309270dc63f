package scenarios

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
)

func encoded(e encoding.Encoding) func(string) string {
	return func(s string) string {
		out, err := e.NewEncoder().String(s)
		if err != nil {
			panic(err)
		}
		return out
	}
}

func replacing(pairs ...string) func(string) string { return strings.NewReplacer(pairs...).Replace }

func fixtures(tb testing.TB) []string {
	paths, err := filepath.Glob("testdata/*.*")
	if err != nil || len(paths) == 0 {
		tb.Fatal("no fixtures", err)
	}
	names := []string{"project/workloads/small.jsonl"}
	results, _ := filepath.Glob("testdata/results/*.*")
	for _, path := range append(paths, results...) {
		names = append(names, path[len("testdata/"):])
	}
	return names
}

// content is a scenario's recording, less the notices, whose line numbers may move.
func content(t *testing.T, source string) string {
	t.Helper()
	s := loadText(t, source, Options{})
	s.Notices = nil
	return recording(t, s, WriteOptions{})
}

func TestEveryFormatSurvivesResaving(t *testing.T) {
	utf16 := encoded(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM))
	changes := map[string]func(string) string{
		"byte-order mark":     func(s string) string { return "\ufeff" + s },
		"UTF-16":              utf16,
		"UTF-16, big, bare":   encoded(unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)),
		"Windows-1252":        encoded(charmap.Windows1252),
		"CRLF":                replacing("\n", "\r\n"),
		"CR":                  replacing("\n", "\r"),
		"blank lines":         func(s string) string { return "\n" + strings.ReplaceAll(s, "\n", "\n\n") },
		"no last line end":    strings.TrimSpace,
		"gzip":                gzipped,
		"gzip in two members": func(s string) string { return gzipped(s[:20]) + gzipped(s[20:]) },
		"gzipped UTF-16":      func(s string) string { return gzipped(utf16(s)) },
		"code fence":          func(s string) string { return "```text\n" + s + "```\n" },
	}
	for _, name := range fixtures(t) {
		original := fixture(t, name)
		want := content(t, original)
		for change, resave := range changes {
			t.Run(name+"/"+change, func(t *testing.T) { expect(t, "content", content(t, resave(original)), want) })
		}
	}
}

func TestTablesSurviveASpreadsheet(t *testing.T) {
	changes := map[string]func(string) string{
		"semicolons":      replacing(",", ";"),
		"decimal commas":  replacing(",", ";", ".", ","),
		"tabs":            replacing(",", "\t"),
		"bars":            replacing(",", " | "),
		"padding":         replacing(",", " , "),
		"quotes":          func(s string) string { return `"` + strings.TrimSuffix(replacing(",", `","`, "\n", "\"\n\"")(s), `"`) },
		"empty columns":   replacing("\n", ",,\n"),
		"title":           func(s string) string { return "Requests, by time of arrival,,\nNote: input and output\n,,\n" + s },
		"separator line":  func(s string) string { return "sep=;\n" + replacing(",", ";")(s) },
		"empty rows":      replacing("\n", "\n,,\n"),
		"total":           func(s string) string { return s + "Total,3349,1548\n" },
		"repeated header": func(s string) string { return s + s[:strings.Index(s, "\n")] },
		"header case": func(s string) string {
			header, rows, _ := strings.Cut(s, "\n")
			return strings.ToUpper(strings.ReplaceAll(header, "_", " ")) + "\n" + rows
		},
		"thousands":        replacing("1200", `"1,200"`, "1500", `"1,500"`),
		"German thousands": replacing(",", ";", ".", ",", "1200", "1.200", "1500", "1.500"),
		"French thousands": replacing(",", ";", ".", ",", "1200", "1\u202f200"),
		"counts as floats": replacing("1200", "1200.0", "1500", "1.5E+03"),
	}
	for _, name := range []string{"azure.csv", "vidur.csv", "burstgpt.csv", "generic.csv"} {
		original := fixture(t, name)
		want := content(t, original)
		for change, resave := range changes {
			t.Run(name+"/"+change, func(t *testing.T) { expect(t, "content", content(t, resave(original)), want) })
		}
	}
}

func TestTheRunnersTableSurvivesASpreadsheet(t *testing.T) {
	original := fixture(t, "workload.tsv")
	for change, resaved := range map[string]string{
		"title":      "My workload\t\t\n\n" + original,
		"last tabs":  replacing("\n", "\t\n")(original),
		"semicolons": replacing("\t", ";", "\n", ";\n;;;\n")(original),
		"commas":     replacing("\t", ",", "7,8,9,10", `"7,8,9,10"`, "7,8,9", `"7,8,9"`)(original),
		"quotes":     replacing("7,8,9,10", `"7,8,9,10"`)(original),
		"padding":    replacing("\t", " \t ")(original),
	} {
		expect(t, change, content(t, resaved), content(t, original))
	}
	_, err := tryText("Title\n\n"+strings.Replace(original, "7,8,9\t", "7,8\t", 1), Options{})
	expectError(t, err, "line 5: prompt_token_count is 3")
}

func TestPaddingStaysWhereItTellsTheRunnersIDsApart(t *testing.T) {
	s := loadText(t, replacing("second", "first ", "burst", " burst ")(fixture(t, "workload.tsv")), Options{})
	expect(t, "requests", outline(s), "first@0 4/3, first @0 3/2, late@2000 1200/4")
	expect(t, "class", s.Requests[1].Class, "burst")
}

func TestTheRunnersTableNamesAColumnOutOfPlace(t *testing.T) {
	original := fixture(t, "workload.tsv")
	inFront := "note\t" + strings.ReplaceAll(strings.TrimSpace(original), "\n", "\nx\t")
	_, err := tryText(inFront, Options{})
	expectError(t, err, `line 1: the header has an extra column, "note"`)
	_, err = tryText("Title\n"+replacing("internal_id\trequest_id", "request_id\tinternal_id")(original), Options{})
	expectError(t, err, "line 2: the header's columns are out of order")
	s := loadText(t, inFront, Options{Columns: "prompt=prompt_token_count"})
	expect(t, "as any table", outline(s), "second@0 3/2, first@0 4/3, late@2000 1200/4")
}

func TestUnsortedRowsKeepTheirNumbers(t *testing.T) {
	s := loadText(t, "arrival_s,prompt_len,output_len\n9,1,1\n5,2,2\n7,3,3\n5,4,4\n", Options{})
	expect(t, "requests", outline(s), "2@0 2/2, 4@0 4/4, 3@2000000 3/3, 1@4000000 1/1")
}

func TestSpellingsOfTime(t *testing.T) {
	// In each, the second time is 90.5 seconds after the first.
	for _, c := range []struct {
		header, first, second string
		opts                  Options
	}{
		{"time", "2024-03-14T23:59:00Z", "2024-03-15T02:00:30.5+02:00", Options{}},
		{"time", "2024-03-14 23:59:00+00", "2024-03-15 00:00:30.5 UTC", Options{}},
		{"time", "2024/3/14 23:59", "2024/3/15 0:00:30.5", Options{}},
		{"time", "3/14/2024 11:59:00 PM", "3/15/2024 12:00:30.5 AM", Options{}},
		{"time", "12/03/2024 23:59:00", "13/03/2024 00:00:30.5", Options{}},
		{"time", "01/02/2024 10:00:00", "01/02/2024 10:01:30.5", Options{}},
		{"time", "01/02/2024 23:59:00", "02/02/2024 00:00:30.5", Options{DateOrder: "dmy"}},
		{"time", "01/02/2024 23:59:00", "01/03/2024 00:00:30.5", Options{DateOrder: "mdy"}},
		{"time", "01.02.2024 23:59:00", "02.02.2024 00:00:30,5", Options{}},
		{"time", "14 Mar 2024 23:59:00", "March 15, 2024 00:00:30.5", Options{}},
		{"time", "9:59:00", "10:00:30.5", Options{}},
		{"date;time", "2024-03-14;23:59:00", "2024-03-15;00:00:30.5", Options{}},
		{"time", "1710460798", "1710460888.5", Options{}},
		{"time", "1710460798000", "1710460888500", Options{}},
		{"time", "1710460798000000001", "1710460888500000001", Options{}},
		{"time", "500ms", "1m31s", Options{}},
		{"Arrival time (ms)", "-500", "90000", Options{}},
		{"timestampUs", "0", "90500000", Options{}},
		{"time in seconds", "1,000", "91,5", Options{}},
		{"time", "0", "90,500", Options{TimeUnit: "s", DecimalMark: "comma"}},
		{"time", "0", "90,500", Options{TimeUnit: "ms", DecimalMark: "point"}},
		{"sent", "0", "90500", Options{TimeUnit: "ms", Columns: "arrival=Sent"}},
	} {
		t.Run(c.second, func(t *testing.T) {
			s := loadText(t, fmt.Sprintf("%s;isl;osl\n%s;8;2\n%s;8;2\n", c.header, c.first, c.second), c.opts)
			expect(t, "requests", outline(s), "1@0 8/2, 2@90500000 8/2")
		})
	}
}

func TestUnusualColumns(t *testing.T) {
	for source, columns := range map[string]string{
		"when,in,out,output\n0,8,2,x\n1,9,3,y": "arrival=when,prompt=in,output=out",
		"8,2,0\n9,3,1":                         "arrival=3,prompt=1,output=2",
		`[{"at":0,"n":{"in":8,"out":2}}, {"at":1,"n":{"in":9,"out":3}}]`:    "arrival=at,prompt=n.in,output=n.out",
		"{\n\"at\":0,\"a\":8,\"b\":2\n}\n{\n\"at\":1,\"a\":9,\"b\":3\n}\n":  "arrival=at,prompt_len=a,output_tokens=b",
		"timestamp,created_at,input_tokens,output_tokens\n5,0,8,2\n5,1,9,3": "arrival=created_at",
	} {
		expect(t, source, outline(loadText(t, source, Options{Columns: columns, TimeUnit: "ms"})), "1@0 8/2, 2@1000 9/3")
	}
}

// Text this long is not held in memory, and a pipe's is kept on disk.
func TestLongTextIsReadAgain(t *testing.T) {
	row := `{"timestamp":%d,"input_length":8,"output_length":2,"note":"` + strings.Repeat("x", 1<<20) + "\"}\n"
	var long strings.Builder
	for i := range 18 {
		fmt.Fprintf(&long, row, i)
	}
	path := filepath.Join(t.TempDir(), "long.jsonl.gz")
	if err := os.WriteFile(path, []byte(gzipped(long.String())), 0o600); err != nil {
		t.Fatal(err)
	}
	fromFile := mustLoad(t, path)
	expect(t, "last arrival", fromFile.Requests[17].ArrivalUS, 17_000)
	expect(t, "from a pipe", outline(loadText(t, long.String(), Options{})), outline(fromFile))
	_, err := tryText(long.String()+"\n{]", Options{})
	expectError(t, err, "line 20: not valid JSON")
}
