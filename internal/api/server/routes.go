package server

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"batchscope/internal/tokens/chat"
)

type route struct {
	methods []string
	handle  http.HandlerFunc
}

func (s *Server) routeTable() map[string]route {
	get, post := []string{http.MethodGet, http.MethodHead}, []string{http.MethodPost}
	return map[string]route{
		string(chat.Chat):        {post, s.generator(chat.Chat, openAI{})},
		string(chat.Completions): {post, s.generator(chat.Completions, openAI{})},
		"/v1/models":             {get, s.listModels},
		"/v1/models/":            {get, s.getModel},
		"/health":                {get, s.health},
		"/metrics":               {get, s.metrics.serve},
		string(chat.Responses):   {post, s.generator(chat.Responses, responses{})},

		"/tokenize":           {post, s.answerer(s.tokenize)},
		"/detokenize":         {post, s.answerer(detokenize)},
		"/version":            {get, s.version},
		"/ping":               {slices.Concat(get, post), ping},
		"/load":               {get, s.load},
		"/reset_prefix_cache": {post, s.resetPrefixCache},

		string(chat.Generate): {[]string{http.MethodPost, http.MethodPut}, s.generator(chat.Generate, sgLang{})},
		"/health_generate":    {get, s.health},
		"/server_info":        {get, s.serverInfo},
		"/get_server_info":    {get, s.serverInfo},
		"/model_info":         {get, s.modelInfo},
		"/get_model_info":     {get, s.modelInfo},
		"/flush_cache":        {[]string{http.MethodGet, http.MethodPost}, s.flushCache},
		"/abort_request":      {post, s.abortRequest},
	}
}

func (s *Server) routes() http.Handler {
	mux := http.NewServeMux()
	table := s.routeTable()
	table["/"] = route{handle: func(w http.ResponseWriter, r *http.Request) {
		message := fmt.Sprintf("There is nothing at %.200q. Send POST to %s, %s or %s.", r.URL.Path, chat.Chat, chat.Completions, chat.Generate)
		openAI{}.refuse(w, &refusal{status: http.StatusNotFound, message: message})
	}}
	for path, route := range table {
		mux.HandleFunc(path, func(w http.ResponseWriter, r *http.Request) {
			s.allowWrite(w)
			id := r.Header.Get("X-Request-Id")
			if id == "" {
				id = strings.ToLower(rand.Text())
			}
			w.Header().Set("X-Request-Id", id)
			if route.methods == nil || slices.Contains(route.methods, r.Method) {
				route.handle(w, r)
				return
			}
			w.Header().Set("Allow", strings.Join(route.methods, ", "))
			openAI{}.refuse(w, &refusal{status: http.StatusMethodNotAllowed, message: fmt.Sprintf("%s takes %s.", path, route.methods[0])})
		})
	}
	return s.guardBrowsers(mux)
}

// allowWrite gives the client a fresh while in which to read.
func (s *Server) allowWrite(w http.ResponseWriter) {
	// It fails only on a connection that is closed, and then so does the write.
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(s.patience.write))
}

type object = map[string]any

func writeJSON(w http.ResponseWriter, status int, value any) {
	w.Header().Set("Content-Type", "application/json")
	if status == http.StatusTooManyRequests {
		w.Header().Set("Retry-After", "1")
	}
	w.WriteHeader(status)
	w.Write(append(appendJSON(nil, value), '\n'))
}

// appendJSON appends a value made of strings, finite numbers and containers of them.
func appendJSON(buf []byte, value any) []byte {
	encoded, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return append(buf, encoded...)
}
