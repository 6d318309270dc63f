package steplog

import (
	"cmp"
	"encoding/base64"
	"math"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"batchscope/internal/files/jsonyaml"
	"batchscope/internal/files/textfile"
	"batchscope/model"
)

// HashBytes is the length of each of a request's hashes.
const HashBytes = 6

// wayOut ends the message about a line that the recorder cannot have written.
const wayOut = "the log is damaged, so keep only the lines before this one"

// latestUS bounds a line's time, at 285 years, so that sums of times cannot overflow.
const latestUS = 1 << 53

// Request is what a log says of one request.
type Request struct {
	// ID is the server's, with a count after it if the server has used it before.
	ID                      string
	Prompt, Limit, Priority int
	IgnoresEOS, SkipsCache  bool
	// Hashes has HashBytes for each full block of the prompt and, once it has ended, of the output.
	Hashes []byte
	// TokenIDs holds the prompt and, once it has ended, the output, if the log has text. Namespace is then its salt and its adapter.
	TokenIDs  []int32
	Namespace string

	// Generated counts its output tokens so far.
	Generated int
	// A time that has not come is model.Never.
	SentUS, AdmittedUS, FirstTokenUS, EndUS int64
	Aborted                                 bool

	running, hasOutput bool
	// tokens is what a Tokens op of the event being read gives it, or model.Never.
	tokens int
}

// Ended reports whether the request has finished or was aborted.
func (r *Request) Ended() bool { return r.EndUS != model.Never }

// Reader takes in a log's lines one by one. It checks that they tell one story
// of requests and steps; whether the blocks add up shows only in playback.
type Reader struct {
	Header   *Header
	Events   []Event
	Requests []*Request
	// Words spells token ids, if the log has text.
	Words map[int32]string
	// OriginUS is how long after Header.Started the first request was sent.
	OriginUS int64
	// Closed says that the recorder ended the log, and Why is its reason.
	Closed bool
	Why    string
	Tally

	ids   textfile.IDs
	nowUS int64
	items []jsonyaml.Value
}

// Read takes in the next line. After an error the Reader must not be used.
func (r *Reader) Read(v jsonyaml.Value) error {
	if r.Header == nil {
		r.Header = readHeader(v)
		return v.Err()
	}
	var line line
	line.sort(v)
	switch kind := line.kind.Name(); {
	case kind == versionKey || r.Closed:
		v.Failf("a log ended before this line; give each start of a server, and each engine, a file of its own")
	case kind == "":
		v.Failf("this is no line of a step log: it has none of the keys add, plan, done, between, output and end; %s", wayOut)
	case kind == "end":
		r.Closed, r.Why = true, v.Get("why").Text()
	case kind == "output":
		r.readOutput(v)
	case kind == "add":
		r.readAdd(v)
	default:
		r.readEvent(&line)
	}
	return v.Err()
}

// line holds the values that a step's lines have, found in one pass.
type line struct {
	kind, new, tokens, drafts, stale, ops, free jsonyaml.Value
}

// sort ignores keys that it does not know, which a later recorder may add.
func (l *line) sort(v jsonyaml.Value) {
	none := v.Absent("")
	*l = line{none, none, none, none, none, none, v.Absent("free")}
	for key, value := range v.Fields() {
		switch key {
		case versionKey, "add", "plan", "done", "between", "output", "end":
			l.kind = value
		case "new":
			l.new = value
		case "tokens":
			l.tokens = value
		case "drafts":
			l.drafts = value
		case "stale":
			l.stale = value
		case "ops":
			l.ops = value
		case "free":
			l.free = value
		}
	}
}

// readTime returns a line's time on the run's clock.
func (r *Reader) readTime(v jsonyaml.Value) int64 {
	us := int64(v.Int(0, latestUS))
	if us < r.nowUS {
		v.Failf("its time is before that of the line above; the lines must be in the order in which they were written")
	}
	r.nowUS = us
	return max(us-r.OriginUS, 0)
}

func (r *Reader) readAdd(v jsonyaml.Value) {
	if len(r.Requests) == model.MaxRequests {
		v.Failf("%s", textfile.TooManyRequests("keep only the lines before this one"))
		return
	}
	waited := int64(v.Get("waited").Int(0, latestUS))
	if len(r.Requests) == 0 {
		r.OriginUS = max(int64(v.Get("add").Int(0, latestUS))-waited, 0)
	}
	at := r.readTime(v.Get("add"))
	request := &Request{
		ID: r.ids.Unique(cmp.Or(v.Get("id").Text(), "request"), nil), Prompt: v.Get("prompt").Int(1, model.MaxTokens),
		Limit: v.Get("limit").Int(1, math.MaxInt), IgnoresEOS: isSet(v, "ignore_eos"), SkipsCache: isSet(v, "skips_cache"),
		Namespace: v.Get("salt").Text(), tokens: model.Never,
		SentUS: max(at-waited, 0), AdmittedUS: model.Never, FirstTokenUS: model.Never, EndUS: model.Never,
	}
	request.Limit = min(request.Limit, model.MaxTokens)
	if priority := v.Get("priority"); priority.Given() {
		request.Priority = priority.Int(math.MinInt, math.MaxInt)
	}
	if adapter := v.Get("lora"); adapter.Given() {
		request.Namespace += " with adapter " + adapter.Text()
	}
	r.readTokens(v, request)
	if request.TokenIDs != nil && len(request.TokenIDs) != request.Prompt {
		v.Failf("the prompt has %d tokens and %d ids; %s", request.Prompt, len(request.TokenIDs), wayOut)
	}
	if hashes, blocks := len(request.Hashes)/HashBytes, request.Prompt/r.Header.HashBlockSize; hashes != blocks {
		v.Failf("the prompt has %d full blocks and %d hashes; %s", blocks, hashes, wayOut)
	}
	r.Requests = append(r.Requests, request)
	r.Events = append(r.Events, Event{Kind: Add, Line: int32(v.Line()), AtUS: at})
	r.unfinished++
}

func (r *Reader) readOutput(v jsonyaml.Value) {
	_, request := r.readRequest(v.Get("output"))
	if request == nil {
		return
	}
	if request.hasOutput {
		v.Failf("the output of %s is given twice; %s", textfile.Quote(request.ID), wayOut)
	}
	request.hasOutput = true
	r.readTokens(v, request)
}

// readTokens appends what a line tells of a request's tokens.
func (r *Reader) readTokens(v jsonyaml.Value, request *Request) {
	hashes, err := base64.StdEncoding.AppendDecode(request.Hashes, []byte(v.Get("hashes").Scalar()))
	if err != nil || len(hashes)%HashBytes != 0 {
		v.Get("hashes").Want("base64, with eight characters for each block")
	}
	request.Hashes = hashes
	if ids := v.Get("token_ids"); ids.Given() && (request.TokenIDs != nil || !request.hasOutput) {
		request.TokenIDs = append(request.TokenIDs, ids.TokenIDs()...)
	}
	// A prompt can bring more words than a Value lets an object have keys.
	for id, word := range gjson.Parse(v.Get("words").JSON()).ForEach {
		if n, err := strconv.ParseInt(id.Str, 10, 32); err == nil {
			if r.Words == nil {
				r.Words = map[int32]string{}
			}
			r.Words[int32(n)] = strings.Clone(word.Str)
		}
	}
}

// readRequest returns the request with this number, or nil after a fault.
func (r *Reader) readRequest(v jsonyaml.Value) (model.Ref, *Request) {
	n := v.Named("a request's number").Int(0, math.MaxInt32)
	if n >= len(r.Requests) {
		v.Failf("request %d has not been added; %s", n, wayOut)
	}
	if v.Err() != nil {
		return model.Nobody, nil
	}
	return model.Ref(n), r.Requests[n]
}
