package server

import (
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"strconv"
	"strings"
	"time"

	"batchscope/internal/config/settings"
	"batchscope/internal/config/traits"
	"batchscope/model"
)

// serverInfo gives the settings under SGLang's names, whichever engine runs.
func (s *Server) serverInfo(w http.ResponseWriter, _ *http.Request) {
	state := s.live.State()
	info := s.sgLangSettings(&state.Config.Worker)
	schedulers := make([]object, len(state.Ranks))
	for i, rank := range state.Ranks {
		schedulers[i] = s.sgLangSettings(state.Config.For(rank.Role))
		schedulers[i]["last_gen_throughput"] = s.metrics.throughput(i, state.NowUS)
	}
	maps.Copy(info, object{"status": "ready", "version": "batchscope as " + settings.Follows(&state.Config.Worker), "internal_states": schedulers})
	writeJSON(w, http.StatusOK, info)
}

func (s *Server) sgLangSettings(c *model.WorkerConfig) object {
	capacity := c.UsableBlocks() * c.BlockSize
	longest, chunk, prefill := c.MaxModelLen-1, c.MaxNumBatchedTokens, c.MaxNumBatchedTokens
	if traits.Of(c).PrefillBudgets {
		// SGLang reports the first length that it refuses.
		longest, chunk, prefill = traits.LongestPrompt(c)+1, c.SGLang.ChunkedPrefillSize, c.SGLang.MaxPrefillTokens
	}
	if !c.ChunkedPrefill {
		chunk = -1
	}
	args := object(settings.SGLangArgs(c))
	maps.Copy(args, object{
		"model_path": s.opts.Model, "served_model_name": s.opts.Model, "tokenizer_path": tokenizerName, "engine_type": c.Engine,
		"max_total_num_tokens": capacity, "max_req_input_len": longest,
		"chunked_prefill_size": chunk, "max_prefill_tokens": prefill, "clip_max_new_tokens": c.SGLang.ClipMaxNewTokens,
	})
	return args
}

const tokenizerName = "cl100k_base"

func (s *Server) modelInfo(w http.ResponseWriter, _ *http.Request) {
	writeJSON(w, http.StatusOK, object{
		"model_path": s.opts.Model, "served_model_name": s.opts.Model, "tokenizer_path": tokenizerName,
		"is_generation": true, "weight_version": "default", "model_type": "batchscope", "architectures": []string{"SimulatedForCausalLM"},
		"preferred_sampling_params": nil, "has_image_understanding": false, "has_audio_understanding": false,
	})
}

// flushPoll is how often a flush that may wait looks for an idle engine.
const flushPoll = 10 * time.Millisecond

func (s *Server) flushCache(w http.ResponseWriter, r *http.Request) {
	var seconds float64
	if given := r.URL.Query().Get("timeout"); given != "" {
		var err error
		if seconds, err = strconv.ParseFloat(given, 64); err != nil || !(seconds >= 0) {
			http.Error(w, "timeout must be a number of seconds.", http.StatusBadRequest)
			return
		}
	}
	for start := time.Now(); ; time.Sleep(flushPoll) {
		s.allowWrite(w)
		switch flushed, err := s.live.FlushIfIdle(); {
		case err != nil:
			http.Error(w, "Cache not flushed: "+err.Error()+".", http.StatusServiceUnavailable)
		case flushed:
			w.Write([]byte("Cache flushed.\n"))
		case time.Since(start).Seconds() >= seconds || r.Context().Err() != nil:
			http.Error(w, "Cache not flushed: requests are waiting or running. Add ?timeout=SECONDS to wait for them.", http.StatusBadRequest)
		default:
			continue
		}
		return
	}
}

func (s *Server) abortRequest(w http.ResponseWriter, r *http.Request) {
	var order struct {
		RID string `json:"rid"`
		All bool   `json:"abort_all"`
	}
	refused := s.withBody(w, r, func(body []byte) *refusal {
		if json.Unmarshal(body, &order) != nil {
			return badRequest(errors.New("'rid' must be a string, and 'abort_all' true or false"))
		}
		return nil
	})
	if refused != nil {
		sgLang{}.refuse(w, refused)
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	_, known := s.byRID[order.RID]
	_, knownStem := s.byRID[order.RID+"_0"]
	// SGLang aborts by prefix. The ids made here end in a count, and request 1 is no stem of request 10.
	stem := order.RID
	if strings.Contains(stem, s.instance) {
		stem += "_"
	}
	for rid, choice := range s.byRID {
		if order.All || rid == order.RID || (known || knownStem) && strings.HasPrefix(rid, stem) {
			s.live.Cancel(choice.ticket, choice.index, choice.index+1)
		}
	}
}
