package server

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"batchscope/internal/tokens/text"
	"batchscope/model"
)

func onSGLang() setup {
	return setup{settings: model.Settings{"engine_type": "sglang", "block_size": "2", "num_gpu_blocks": "5000", "max_model_len": "4000"}}
}

func TestGenerateIsCumulative(t *testing.T) {
	f := start(t, onSGLang())
	const request = `{"input_ids":[1,2,3,4,5,6,7],"rid":"r\"1","lora_path":"","stream_options":{},"sampling_params":{"max_new_tokens":5}`
	whole := f.post("/generate", request+`}`)
	wantJSON(t, whole, "output_ids.#", "5", "meta_info.id", `"r\"1"`, "meta_info.finish_reason", `{"length":5,"type":"length"}`,
		"meta_info.prompt_tokens", "7", "meta_info.cached_tokens", "0", "meta_info.cached_tokens_details", "null")

	eventually(t, "the rid is free", func() bool { return f.inFlight() == 0 })
	chunks := f.stream("/generate", request+`,"stream":true}`).rest()
	for i, chunk := range chunks {
		var ids []int32
		for _, id := range gjson.Get(whole, "output_ids").Array()[:i+1] {
			ids = append(ids, int32(id.Int()))
		}
		wantJSON(t, chunk, "text", `"`+text.Decode(ids)+`"`, "output_ids", strings.ReplaceAll(fmt.Sprint(ids), " ", ","),
			"meta_info.completion_tokens", fmt.Sprint(i+1), "meta_info.cached_tokens_details.device", "6", "meta_info.num_retractions", "0")
	}
	wantJSON(t, "["+strings.Join(chunks, ",")+"]", "#.meta_info.finish_reason|@ugly", `[null,null,null,null,{"length":5,"type":"length"}]`, "#.meta_info.e2e_latency|#", "1")
}

func TestGenerateBatchesAndStops(t *testing.T) {
	f := start(t, setup{})
	wantJSON(t, f.call(200, http.MethodPut, "/generate", `{"text":["a","b c"],"rid":"x","sampling_params":{"stop":"."}}`),
		"#.meta_info.id", `["x_0","x_1"]`, "#.meta_info.prompt_tokens", "[1,2]", "1.meta_info.finish_reason", `{"matched":".","type":"stop"}`)
	wantJSON(t, f.post("/generate", `{"text":"a","sampling_params":{"max_new_tokens":400}}`), "meta_info.finish_reason", `{"matched":100257,"type":"stop"}`)
	last := f.stream("/generate", `{"text":"a","stream":true,"sampling_params":{"max_new_tokens":2000,"ignore_eos":true}}`).rest()
	wantJSON(t, last[len(last)-1], "output_ids.#", "2000", "meta_info.finish_reason.length", "2000")
}

func TestGenerateErrors(t *testing.T) {
	f := start(t, onSGLang())
	wantJSON(t, f.call(400, http.MethodPost, "/generate", `{"text"`), "object", `"error"`, "code", "400")
	wantJSON(t, f.call(400, http.MethodPost, "/generate", `{"input_ids":[]}`), "error.message", `"'input_ids' must not be empty."`)
	wantJSON(t, f.stream("/generate", `{"text":"a","stream":true,"sampling_params":{"max_new_tokens":4000}}`).rest()[0], "error.code", "400", "error.retryable", "false")
	// The engine itself refuses a prompt within a few tokens of the context.
	f.call(400, http.MethodPost, "/generate", `{"input_ids":[`+strings.Repeat("1,", 3996)+`1],"sampling_params":{"max_new_tokens":1}}`)
	f.call(400, http.MethodPost, "/generate", `{"text":["a","b"],"rid":["same","same"]}`)
	if n := f.inFlight(); n != 0 {
		t.Errorf("refused requests left %d rids behind", n)
	}
}

func TestAbortAndFlush(t *testing.T) {
	f := start(t, onSGLang())
	open := func(rid string) *events {
		return f.stream("/generate", fmt.Sprintf(`{"text":"one two three four five","rid":%q,"stream":true}`, rid))
	}
	f.pause()
	a, ab, b := open("a"), open("ab"), open("b")
	f.call(400, http.MethodPost, "/generate", `{"text":"x","rid":"a"}`)
	f.step(1)
	a.next()
	queued := open("queued")
	f.call(400, http.MethodPost, "/flush_cache?timeout=0.02", "")

	for _, order := range []string{`{"rid":""}`, `{"rid":"q"}`, `{"rid":"a"}`} {
		if body := f.post("/abort_request", order); body != "" {
			t.Errorf("abort answered %q", body)
		}
	}
	wantJSON(t, a.rest()[0], "meta_info.finish_reason.message", `"Aborted"`, "output_ids.#", "1")
	ab.rest()
	eventually(t, "two are left", func() bool { return f.inFlight() == 2 })
	f.post("/abort_request", `{"abort_all":true}`)
	b.rest()
	wantJSON(t, queued.rest()[0], "meta_info.finish_reason.type", `"abort"`, "meta_info.prompt_tokens", "")

	f.play()
	const again = `{"text":"one two three four five"}`
	wantJSON(t, f.post("/generate", again), "meta_info.cached_tokens", "4")
	if body := f.call(200, http.MethodGet, "/flush_cache?timeout=30", ""); !strings.HasPrefix(body, "Cache flushed.") {
		t.Errorf("flush answered %q", body)
	}
	wantJSON(t, f.post("/generate", again), "meta_info.cached_tokens", "0")
}

func TestAbortSparesRequestsWithLongerNumbers(t *testing.T) {
	f := start(t, onSGLang())
	f.pause()
	first := f.stream(completionPath, `{"prompt":"one two","n":2,"stream":true}`)
	for range 10 {
		f.stream(completionPath, `{"prompt":"one two","stream":true}`)
	}
	f.post("/abort_request", fmt.Sprintf(`{"rid":"cmpl-%s-1"}`, f.instance))
	first.rest()
	f.step(1)
	eventually(t, "the ten others are left", func() bool { return f.inFlight() == 10 })
}

func TestServerAndModelInfo(t *testing.T) {
	f := start(t, onSGLang())
	wantJSON(t, f.call(200, http.MethodGet, "/get_server_info", ""), "page_size", "2", "max_total_num_tokens", "10000", "max_req_input_len", "3994",
		"disable_radix_cache", "false", "status", `"ready"`, "internal_states.#.last_gen_throughput", "[0]")
	wantJSON(t, f.call(200, http.MethodGet, "/get_model_info", ""), "is_generation", "true", "model_path", `"batchscope"`)
}
