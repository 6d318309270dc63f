// Package conversations reads the sources that hold what people and models said: ShareGPT
// conversations, the payload log of a server, and the input of a batch job.
package conversations

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"batchscope/internal/files/jsonyaml"
	"batchscope/internal/files/textfile"
	"batchscope/internal/tokens/chat"
	"batchscope/model"
	"batchscope/scenarios/internal/reshape"
	"batchscope/scenarios/internal/tokenruns"
)

// conversationsPerSecond is the rate at which conversations start, since the
// format has no times.
const conversationsPerSecond = 2

// IsShareGPT reports whether a record is a whole conversation, replies included.
func IsShareGPT(v jsonyaml.Value) bool {
	if v.Has("conversations") || v.Get("conversation").IsList() {
		return true
	}
	// With a time or a length beside them, messages are the prompt of a trace's row.
	return v.Get("messages").IsList() && !v.Has("timestamp", "output_length", "output_tokens", "max_tokens") &&
		strings.Contains(v.Get("messages").JSON(), `"assistant"`)
}

func messagesOf(v jsonyaml.Value) jsonyaml.Value {
	for _, key := range []string{"conversation", "messages"} {
		if list := v.Get(key); list.IsList() {
			return list
		}
	}
	return v.Get("conversations")
}

// ReadShareGPT makes a request of each reply, whose prompt is all that was said
// before it, in the chat template of the server.
func ReadShareGPT(records *jsonyaml.Records, changes reshape.Changes) (*model.Scenario, error) {
	r := shareGPT{opening: len(chat.Prompt(nil))}
	r.closing = len(chat.Prompt([]chat.Message{{Role: "assistant"}})) - 2*r.opening
	// Tokenizing is slow, so conversations that --first would drop are not read.
	wanted := changes.First
	if changes.FromUS > 0 || wanted == 0 {
		if wanted = model.MaxRequests + 1; countReplies(records) > model.MaxRequests {
			return nil, errors.New(textfile.TooManyRequests("take a part with --first"))
		}
	}
	enough, number := errors.New("enough"), 0
	err := records.Each(func(v jsonyaml.Value) error {
		if len(r.requests) >= wanted {
			return enough
		}
		number++
		r.conversation(v, number)
		return nil
	})
	if err != nil && err != enough {
		return nil, err
	}
	if len(r.requests) == 0 && r.stranger != "" {
		return nil, r.messages.NothingLeft("message")
	}
	if len(r.requests) == 0 {
		return nil, r.skipped.NothingLeft("conversation")
	}
	reshape.Poisson(r.requests, conversationsPerSecond)
	notices := slices.Concat(r.skipped.Notices("conversation"), r.messages.Notices("message"), r.parts.Notices("part"), r.ids.Notices())
	if changes.RequestRate == 0 && changes.InFlight == 0 {
		notices = append(notices, fmt.Sprintf("the file has no times, so conversations start at random, %d a second, and each turn follows "+
			"the last at once; --request-rate or --in-flight changes that", conversationsPerSecond))
	}
	return &model.Scenario{Requests: r.requests, Notices: notices}, nil
}

// countReplies is quick for any file too small to be over the limit.
func countReplies(records *jsonyaml.Records) (n int) {
	if records.Size() < model.MaxRequests*int64(len(`{"from":"gpt","value":"a"}`)) {
		return 0
	}
	// The reading proper reports any fault.
	_ = records.Each(func(v jsonyaml.Value) error {
		if n += (messagesOf(v).Len(2*model.MaxRequests) + 1) / 2; n > model.MaxRequests {
			return errors.New("enough")
		}
		return nil
	})
	return n
}

type shareGPT struct {
	// opening and closing count the template's tokens around a reply.
	opening, closing int
	requests         []model.Request
	ids              textfile.IDs
	// These count the conversations and the messages that make no request, and the parts that add no tokens.
	skipped, messages, parts textfile.Skipped
	// stranger is the cause under which unknown speakers are counted. It names the first.
	stranger string
}

func (r *shareGPT) conversation(v jsonyaml.Value, number int) {
	name, list := v.Get("id").Text(), messagesOf(v)
	if name == "" {
		name = strconv.Itoa(number)
	}
	if !list.Given() {
		list.Want("a list of messages")
	}
	// Every turn's prompt is the start of this one array.
	var said []int32
	var replies [][2]int
	var unanswered jsonyaml.Value
	for item := range list.Items() {
		m := r.message(item)
		if err := tokenruns.CheckText(m.Content, "this message"); err != nil {
			item.Failf("%v", err)
			return
		}
		from, ids := len(said), chat.Prompt([]chat.Message{m})
		if said = append(said, ids[:max(len(ids)-r.opening, 0)]...); len(said) > model.MaxTokens || len(ids) > model.MaxTokens {
			item.Failf("%s", textfile.TooManyTokens("this conversation"))
		}
		unanswered = jsonyaml.Value{}
		switch {
		case m.Role == "user":
			unanswered = item
		case slices.Contains(promptingRoles, m.Role):
		case m.Role != "assistant":
			r.stranger = cmp.Or(r.stranger, "a speaker who is not known to reply, such as "+textfile.Quote(m.Role)+
				", whose words count only in later prompts")
			r.messages.Add(item.Line(), r.stranger)
		case from == 0:
			r.messages.Add(item.Line(), "a reply before any prompt")
		case m.Content == "":
			r.messages.Add(item.Line(), "a reply that has no text")
		default:
			replies = append(replies, [2]int{from + r.opening, len(said) - r.closing})
		}
	}
	if v.Err() != nil {
		return
	}
	if len(replies) == 0 {
		r.skipped.Add(v.Line(), "no reply to a prompt")
	} else if unanswered.Given() {
		r.messages.Add(unanswered.Line(), "a last prompt that has no reply")
	}
	var after []string
	for turn, reply := range replies {
		from, to := reply[0], reply[1]
		id := r.ids.Unique(name+"."+strconv.Itoa(turn+1), r.requests)
		r.requests = append(r.requests, model.Request{ID: id, After: after, Conversation: name, IsText: true,
			Prompt: model.Listed(said[:from:from]), Output: model.Listed(said[from:to:to]), MaxNewTokens: to - from})
		after = []string{id}
	}
}

// promptingRoles are the speakers, beside the user, whose words are no reply.
var promptingRoles = []string{"system", "developer", "tool", "function", "observation", "ipython"}

func (r *shareGPT) message(v jsonyaml.Value) chat.Message {
	speaker, content, otherwise := v.Get("from"), v.Get("value"), v.Get("content")
	if !speaker.Given() && v.Has("role") {
		speaker, content, otherwise = v.Get("role"), otherwise, content
	}
	if !content.Given() && otherwise.Given() {
		content = otherwise
	}
	if !speaker.IsText() {
		speaker.Want(`a speaker, such as "human" or "gpt"`)
	}
	if !v.Has("value", "content", "tool_calls") {
		content.Want("what was said")
	}
	var said strings.Builder
	for part := range content.OneOrMore() {
		if part.IsObject() {
			if part = part.Get("text"); !part.Given() {
				r.parts.Add(part.Line(), "no text, such as an image")
			}
		}
		said.WriteString(part.Text())
	}
	m := chat.Message{Role: strings.ToLower(strings.TrimSpace(speaker.Text())), Content: said.String()}
	switch m.Role {
	case "human":
		m.Role = "user"
	case "gpt", "chatgpt", "bing", "bard", "model", "bot":
		m.Role = "assistant"
	}
	return m
}
