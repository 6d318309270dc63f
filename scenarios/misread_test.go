package scenarios

import (
	"errors"
	"fmt"
	"strings"
	"testing"
)

func TestNothingIsReadWronglyInSilence(t *testing.T) {
	const (
		ids    = "request_id,arrival_s,prompt_tokens,output_tokens\na,0,10,2\nb,1,21,4\n"
		call   = `{"request_number":1,"elapsed_s":0,"body":{"x":%s,"prompt":[1,2],"max_tokens":3}}` + "\n"
		hashed = `{"timestamp":0,"input_length":1024,"output_length":2,"hash_ids":[1,2,3,4]}`
	)
	for name, c := range map[string]struct {
		source, want, notice string
		opts                 Options
	}{
		"a heading in quotes":    {source: "prompt,arrival_s,output_len\nhi,0,2\n\"# Task\nGo\",1,2\n", want: "1@0 1/2, 2@1000000 4/2"},
		"a heading":              {source: "prompt,arrival_s,output_len\nhi,0,2\n# Task,1,2\n# a note\n", want: "1@0 1/2, 2@1000000 2/2"},
		"a row commented out":    {source: ids + "# c,2,5,5\n", want: "a@0 10/2, b@1000000 21/4", notice: "1 row with # in front (first at line 4)"},
		"a total":                {source: ids + "Total,1,31,6\nAverage,0.5,15.5,3\n", want: "a@0 10/2, b@1000000 21/4", notice: "2 rows with a total"},
		"a total in German":      {source: ids + "Gesamt,1,31,6\n", want: "a@0 10/2, b@1000000 21/4", notice: "1 row with a total"},
		"an id that is no total": {source: ids + "sum,2,7,6\n", want: "a@0 10/2, b@1000000 21/4, sum@2000000 7/6"},
		"Unix seconds": {source: `{"timestamp":1700160000.5,"input_length":10,"output_length":2}
			{"timestamp":1700160060.5,"input_length":10,"output_length":2}`, want: "1@0 10/2, 2@60000000 10/2", notice: "Unix time in seconds"},
		"weeks of milliseconds": {source: `{"timestamp":0,"input_length":10,"output_length":2}
			{"timestamp":1700160060,"input_length":10,"output_length":2}`, want: "1@0 10/2, 2@1700160060000 10/2"},
		"lost digits":      {source: "timestamp,isl,osl\n1.70016E+12,10,2\n1.70017E+12,11,2\n", want: "1@0 10/2, 2@10000000000 11/2", notice: "lost its last digits"},
		"thousands":        {source: "arrival_s,isl,osl\n0,1.000,2\n", want: "1@0 1000/2", opts: Options{DecimalMark: "comma"}},
		"three decimals":   {source: "arrival_s,isl,osl\n0.500,7.000,2.000\n", want: "1@0 7/2"},
		"ids as floats":    {source: `{"timestamp":0,"input_length":600,"output_length":2,"hash_ids":[0.0,1.0]}`, want: "1@0 600/2"},
		"tokens as floats": {source: `{"arrival_s":0,"input_ids":[5.0,6.0],"output_ids":[7.0]}`, want: "1@0 2/1"},
		"ids past the end": {source: hashed, want: "1@0 1024/2", notice: "hash ids beyond the end of the prompt in 1 row", opts: Options{TraceBlockSize: 512}},
		"NaN in a trace":   {source: `[{"arrival_s":0,"isl":8,"osl":2,"cost":NaN},{"arrival_s":1,"isl":NaN,"osl":2}]`, want: "1@0 8/2", notice: "skipped 1 row"},
		"the deepest body": {source: fmt.Sprintf(call, strings.Repeat("[", 63)+strings.Repeat("]", 63)), want: "1@0 2/3"},
		"a cut last line":  {source: fmt.Sprintf(call, "1") + call[:50], want: "1@0 2/3", notice: "cut off (first at line 2)"},
		"a session without a time": {source: "session_id,timestamp,input_length,output_length\na,7,8,2\nb,,9,2\n",
			want: "1@0 8/2, 2@0 9/2", notice: "starting 1 session without an arrival time at time 0"},
		"seconds in a minute": {source: "time,isl,osl\n2024-03-14T10:00:00+01:00,1,1\n2024-03-14T10:00:07.25+01:00,1,1\n2024-03-14T10:00:08Z,1,1\n",
			want: "1@0 1/1, 2@7250000 1/1, 3@3608000000 1/1"},
	} {
		t.Run(name, func(t *testing.T) {
			s := loadText(t, c.source, c.opts)
			expect(t, "requests", outline(s), c.want)
			if c.notice != "" {
				expectNotice(t, s, c.notice)
			}
		})
	}
	for source, want := range map[string]string{
		hashed: "line 1: hash_ids covers 2048 tokens…--trace-block-size (256 fits",
		"arrival_s,isl,osl\n0,1.000,2\n1,2.000,2\n":                                  `line 2: isl "1.000"…--decimal-mark`,
		`{"version":1,"engine":{"max_num_seqs":NaN},"requests":[]}`:                  "line 1:…NaN",
		`{"requests":[{"arrival_us":Infinity,"prompt_len":8,"max_new_tokens":2}]}`:   "arrival_us must be…Infinity",
		`{"requests":[{"id":NaN,"prompt_len":8,"max_new_tokens":2}]}`:                "id is NaN",
		strings.Replace(fixture(t, "workload.tsv"), "tokens\n", "tokens\tnote\n", 1): `line 1: the header has an extra column, "note"`,
		"id,arrival_s,isl,osl\na,0,1,1\n\"b\nb\",1,1,1\n\nc,2,1,1\n\"d\",3,many,1\n": "line 7:",
	} {
		_, err := tryText(source, Options{})
		expectError(t, err, want)
	}
}

func TestShareGPTCountsWhatMakesNoRequest(t *testing.T) {
	const ask, reply = `{"from":"human","value":"Hi"}`, `{"from":"gpt","value":"Hello"}`
	const mistyped = `{"from":"gtp","value":"Hello"}`
	file := func(messages ...string) string { return `[{"conversations":[` + strings.Join(messages, ",\n") + "]}]" }
	for _, c := range []struct{ source, notice string }{
		{file(ask, mistyped, ask, reply), `1 message with a speaker who is not known to reply, such as "gtp"`},
		{file(reply, ask, reply), "1 message with a reply before any prompt (first at line 1)"},
		{file(ask, `{"role":"assistant","tool_calls":[]}`, ask, reply), "1 message with a reply that has no text (first at line 2)"},
		{file(ask, reply, ask), "1 message with a last prompt that has no reply (first at line 3)"},
		{file(`{"role":"user","content":[{"type":"image_url"},{"text":"Hi"}]}`, reply), "1 part with no text"},
	} {
		s := loadText(t, c.source, Options{})
		expect(t, c.notice, len(s.Requests), 1)
		expectNotice(t, s, c.notice)
	}
	_, err := tryText(file(ask, mistyped), Options{})
	expectError(t, err, `it holds no requests…"gtp"…line 2`)

	mixed := loadText(t, file(`{"role":"user","value":"Hi"}`, `{"from":"gpt","content":"Hello"}`), Options{InFlight: 1})
	expect(t, "keys of both spellings", outline(mixed), outline(loadText(t, file(ask, reply), Options{InFlight: 1})))
	expect(t, "notices", len(mixed.Notices), 0)
}

func TestVersion1KeepsItsTokens(t *testing.T) {
	const file = `{"version": %d, "requests": [{"prompt": "a \n \nb", "max_new_tokens": 1}]}`
	old := loadText(t, fmt.Sprintf(file, 1), Options{})
	expect(t, "version 1", outline(old), "1@0 4/1")
	expect(t, "saved again", outline(loadText(t, recording(t, old, WriteOptions{}), Options{})), "1@0 4/1")
	expect(t, "version 2", outline(loadText(t, fmt.Sprintf(file, 2), Options{})), "1@0 3/1")
}

// progressLog stops a loading once it has come to stopAt.
type progressLog struct {
	shares []float64
	stopAt float64
}

func (p *progressLog) Loading(share float64) bool {
	p.shares = append(p.shares, share)
	return share < p.stopAt
}

func TestLoadingReportsProgressAndCanBeInterrupted(t *testing.T) {
	row := `{"arrival_s":1,"isl":8,"osl":2}`
	for name, source := range map[string]string{
		"CSV":        "arrival_s,isl,osl\n" + strings.Repeat("1.000000001,1000,200\n", 40_000),
		"JSON lines": strings.Repeat(row+"\n", 20_000),
		"JSON list":  "[" + strings.Repeat(row+",", 20_000) + row + "]",
	} {
		whole := &progressLog{stopAt: 2}
		loadText(t, source, Options{Progress: whole})
		if last := whole.shares[len(whole.shares)-1]; last < 0.85 || last > 1 {
			t.Errorf("%s: the progress ends at %v", name, last)
		}
		half := &progressLog{stopAt: 0.5}
		if _, err := tryText(source, Options{Progress: half}); !errors.Is(err, ErrInterrupted) || len(half.shares) >= len(whole.shares) {
			t.Errorf("%s: after %d of %d reports the error is %v", name, len(half.shares), len(whole.shares), err)
		}
	}
}
