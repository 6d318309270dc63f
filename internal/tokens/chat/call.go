// Package chat turns the body of an OpenAI or SGLang request into requests for
// the engine: the prompt's tokens, and the reply that the model will give. The
// server and the reader of its payload log share it, so a replay is exact.
package chat

import (
	"fmt"
	"math"
	"slices"

	"batchscope/model"
)

// API is the path of a route that generates text.
type API string

// The APIs.
const (
	Chat        API = "/v1/chat/completions"
	Completions API = "/v1/completions"
	Responses   API = "/v1/responses"
	Generate    API = "/generate"
)

// Limits on one call.
const (
	maxSamples = 128  // n
	MaxChoices = 1024 // prompts times n
)

// The limits on a reply that the real servers apply when a call names none.
const (
	defaultCompletionLimit = 16
	defaultGenerateLimit   = 128
)

// Limits are the server's bounds on a request.
type Limits struct {
	// Context is max_model_len. If it is 0 only model.MaxTokens applies, and a
	// chat that names no limit is taken to ask for unboundedReply tokens.
	Context int
	// DefaultReply, if positive, caps the replies of calls that name no limit.
	DefaultReply int
}

// unboundedReply stands for "the rest of the context" when that is not known.
const unboundedReply = 1024

// Call is one HTTP request, understood.
type Call struct {
	API   API
	Model string
	// Messages counts a chat's messages, or the prompts of the other APIs.
	Messages int
	// MaxTokens is the limit that the client named, or model.Never.
	MaxTokens int
	// PromptTokens counts each prompt once, however many samples it has.
	PromptTokens int
	// Samples is n.
	Samples int
	// Choices holds Samples entries for each prompt in turn.
	Choices []Choice

	Stream, IncludeUsage, ContinuousUsage bool
	Details
	// Batch says that SGLang's answer is a list.
	Batch bool
}

// Choice is one sequence to generate.
type Choice struct {
	// RID is the id that an SGLang client gave it, if any.
	RID     string
	Reply   Reply
	Prompt  []int32
	request model.Request
}

// Error says what is wrong with a body.
type Error struct {
	Message string
	// Param names the field at fault, if one is.
	Param string
	// Malformed says that the body is not a JSON object at all.
	Malformed bool
	// Stream says that the call asked for a stream.
	Stream bool
}

func (e *Error) Error() string { return e.Message }

// Parse reads a request body. Its error is an *Error.
func Parse(api API, body []byte, limits Limits) (*Call, error) {
	f, err := parseBody(body)
	if err != nil {
		return nil, err
	}
	return parse(api, f, limits)
}

func parse(api API, f *fields, limits Limits) (*Call, error) {
	call := &Call{API: api, Model: f.text("model"), Stream: f.flag("stream"), Details: readDetails(api, f)}
	options := f.object("stream_options")
	call.IncludeUsage = options.flag("include_usage")
	call.ContinuousUsage = call.IncludeUsage && options.flag("continuous_usage_stats")
	if (api == Chat || api == Completions) && !call.Stream && f.has("stream_options") {
		f.fail("stream_options", "can be given only with stream: true")
	}

	// A prompt that will be cut may be of any length.
	keep, context := f.integer("truncate_prompt_tokens", 0, -1, math.MaxInt32), limits.Context
	if keep != 0 {
		context = 0
	}
	prompts := readPrompts(call, f, context)
	samplings := readSamplings(api, f, len(prompts))
	if !f.failed() {
		call.MaxTokens, call.Samples = samplings[0].limit, samplings[0].samples
		call.Batch = call.Batch || call.Samples > 1
	}
	if len(prompts)*call.Samples > MaxChoices {
		f.fail("n", "makes %d sequences of %d prompts; one call may ask for %d", len(prompts)*call.Samples, len(prompts), MaxChoices)
	}
	salts, ids := readSalts(api, f, len(prompts)), readIDs(call, f, len(prompts))
	priority := f.integer("priority", 0, -1<<31, 1<<31-1)

	output := 0
	for i := 0; i < len(prompts) && !f.failed(); i++ {
		s := samplings[i]
		prompt := truncate(prompts[i].ids, keep, limits.Context-max(s.limit, 1))
		limit := replyLimit(api, f, len(prompt), s, limits)
		call.PromptTokens += len(prompt)
		seed := s.seedFor(prompt)
		for sample := 0; sample < s.samples && !f.failed(); sample++ {
			var reply Reply
			if s.guide != nil {
				reply = composeGuided(seed, uint64(sample), limit, s, f)
			} else {
				reply = compose(seed, uint64(sample), api == Completions || api == Generate, limit, s)
			}
			if output += reply.Len; output > model.MaxTokens {
				f.fail("n", "and the limit ask for over %d output tokens in one call; lower either, or send fewer prompts", model.MaxTokens)
			}
			call.Choices = append(call.Choices, Choice{RID: sampleID(ids[i], sample, s.samples), Reply: reply, Prompt: prompt, request: model.Request{
				Prompt: model.Listed(prompt),
				// A limit of 0 still computes the prompt, which takes one token that nobody sees.
				MaxNewTokens: max(limit, 1),
				Output:       reply.script(),
				IsText:       prompts[i].isText,
				Priority:     priority,
				CacheSalt:    salts[i],
			}})
		}
	}
	call.limitDetails(f, output)
	if f.failed() {
		f.fault.Stream = call.Stream
		return nil, f.fault
	}
	return call, nil
}

// truncate keeps a prompt's last tokens: keep of them, all for 0, or for -1 as many as there is room for.
func truncate(prompt []int32, keep, room int) []int32 {
	if keep < 0 {
		keep = room
	}
	if keep <= 0 || keep >= len(prompt) {
		return prompt
	}
	return slices.Clone(prompt[len(prompt)-keep:])
}

// replyLimit returns the most tokens that a prompt of this length may generate.
func replyLimit(api API, f *fields, prompt int, s *sampling, limits Limits) int {
	room, named := model.MaxTokens, s.limit
	if limits.Context > 0 {
		room = min(room, limits.Context-prompt)
	}
	switch {
	case room <= 0:
		f.refuse("", tooLong(limits.Context, fmt.Sprint(prompt)))
		return 0
	case named > room:
		field := "'max_tokens' or 'max_completion_tokens'"
		if api == Generate {
			field = "'max_new_tokens'"
		} else if api == Responses {
			field = "'max_output_tokens'"
		}
		// Clients match on vLLM's words, and read the figures from them.
		f.refuse("", fmt.Sprintf("%s is too large: %d. This model's maximum context length is %d tokens and your request has %d input tokens (%[2]d > %[3]d - %[4]d). Ask for at most %[5]d.",
			field, named, limits.Context, prompt, room))
		return 0
	case named != model.Never:
		return named
	}
	if limits.DefaultReply > 0 && s.guide == nil {
		room = min(room, limits.DefaultReply)
	}
	switch {
	case api == Completions:
		return min(room, defaultCompletionLimit)
	case api == Generate:
		return min(room, defaultGenerateLimit)
	case limits.Context == 0:
		return min(room, unboundedReply)
	}
	return room
}

// tooLong starts as vLLM's message does, because clients match on that sentence.
func tooLong(context int, prompt string) string {
	return fmt.Sprintf("This model's maximum context length is %d tokens. The prompt has %s tokens, which leaves no room for a reply; shorten it.", context, prompt)
}

// readSalts returns each prompt's cache salt. An adapter changes the KV, so it
// keeps requests apart as a salt does.
func readSalts(api API, f *fields, prompts int) []string {
	salts := f.perPrompt("cache_salt", prompts)
	if api == Generate {
		for i, adapter := range f.perPrompt("lora_path", prompts) {
			if adapter != "" {
				salts[i] = fmt.Sprintf("%s+lora:%q", salts[i], adapter)
			}
		}
	}
	return salts
}

// readIDs returns each prompt's rid, or "". One rid for a batch is a stem.
func readIDs(call *Call, f *fields, prompts int) []string {
	if call.API != Generate {
		return make([]string, prompts)
	}
	ids := f.perPrompt("rid", prompts)
	if !f.get("rid").IsArray() {
		for i := range ids {
			ids[i] = sampleID(ids[i], i, prompts)
		}
	}
	return ids
}

func sampleID(id string, i, of int) string {
	if id == "" || of == 1 {
		return id
	}
	return fmt.Sprintf("%s_%d", id, i)
}
