// Package server puts a live run behind the HTTP APIs of OpenAI and SGLang.
package server

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"batchscope/internal/driver"
	"batchscope/internal/tokens/chat"
	"batchscope/internal/tokens/text"
	"batchscope/model"
)

// DefaultMaxQueue is how many requests may wait unless Options says otherwise.
const DefaultMaxQueue = 4096

// Options configure a Server. The zero value is a quiet one.
type Options struct {
	// Model is the name that the server gives itself. It answers to any.
	Model string
	// Host is the name that it listens on, and AllowOrigins the web pages that may
	// use it, each as ParseOrigin gives it.
	Host         string
	AllowOrigins []string
	// MaxQueue is how many requests may wait for admission before the next gets 429.
	MaxQueue int
	// DefaultReply, if positive, caps the replies of requests that name no limit.
	DefaultReply int

	// Console and the file LogPath get a line for each request, and the file
	// PayloadPath a JSON object.
	Console              io.Writer
	LogPath, PayloadPath string

	// Notice is told what the operator should know. It must not block.
	Notice func(string)
	// FirstToken, if set, is called when a client's request first speaks.
	FirstToken func(*model.Request, model.Result)
}

// patience says how long the server waits for a client.
type patience struct{ header, body, idle, write, shutdown time.Duration }

// Server serves one live run.
type Server struct {
	opts     Options
	patience patience
	live     *driver.Live
	limits   chat.Limits
	metrics  *metrics
	started  time.Time
	// instance keeps this server's response ids apart from those of others.
	instance string
	// largeBodies holds a token for each large body that is being parsed, and
	// bodyParts is the budget of those that are arriving.
	largeBodies chan struct{}
	bodyParts   *semaphore.Weighted
	// calls counts those that are being answered.
	calls atomic.Int64

	// mu makes a request's number, its place in the queue and its place in the logs agree.
	mu      sync.Mutex
	journal *journal
	byRID   map[string]choiceRef
}

// New returns a server for a run that has not started.
func New(live *driver.Live, opts Options) *Server {
	opts.Model, opts.MaxQueue = text.Clean(cmp.Or(opts.Model, "batchscope")), cmp.Or(opts.MaxQueue, DefaultMaxQueue)
	if opts.Notice == nil {
		opts.Notice = func(string) {}
	}
	config := live.State().Config
	s := &Server{
		opts: opts, live: live,
		patience: patience{header: 5 * time.Second, body: time.Minute, idle: 2 * time.Minute, write: time.Minute, shutdown: time.Second},
		limits:   chat.Limits{Context: min(config.Prefill.MaxModelLen, config.Decode.MaxModelLen), DefaultReply: opts.DefaultReply},
		metrics:  newMetrics(live, opts.Model),
		started:  time.Now(), instance: strings.ToLower(rand.Text()[:12]),
		largeBodies: make(chan struct{}, mostLargeBodies), bodyParts: semaphore.NewWeighted(mostBodyParts),
		byRID: map[string]choiceRef{},
	}
	live.Observe(&stallWatch{Observer: s.metrics, notice: opts.Notice})
	return s
}

// Serve runs the engine and answers on the listener until ctx is done. It then
// ends every stream properly, and returns nil.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	s.journal = openJournal(&s.opts, s.limits)
	defer s.journal.close()
	httpServer := &http.Server{
		Handler:           s.routes(),
		ReadHeaderTimeout: s.patience.header,
		ReadTimeout:       s.patience.body,
		IdleTimeout:       s.patience.idle,
		MaxHeaderBytes:    64 << 10,
		ErrorLog:          log.New(noticeWriter(s.opts.Notice), "", 0),
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return s.live.Run(ctx) })
	group.Go(func() error {
		chat.Warm()
		if err := httpServer.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			return err
		}
		return nil
	})
	group.Go(func() error {
		<-ctx.Done()
		grace, cancel := context.WithTimeout(context.Background(), s.patience.shutdown)
		defer cancel()
		if httpServer.Shutdown(grace) != nil {
			httpServer.Close() // on the clients that have stopped reading
		}
		return nil
	})
	return group.Wait()
}

// noticeWriter turns net/http's complaints into notices, which keeps them off the screen's terminal.
type noticeWriter func(string)

func (n noticeWriter) Write(line []byte) (int, error) {
	n(strings.TrimSpace(string(line)))
	return len(line), nil
}

// stallWatch tells the operator when the engine stalls, since its
// clients see only silence.
type stallWatch struct {
	driver.Observer
	notice  func(string)
	stalled bool
}

func (w *stallWatch) Step(step *model.Step) {
	if step.Stalled && !w.stalled {
		w.notice("the engine has stalled: no request can get the blocks or the token budget that it needs, and none will run until one is cancelled")
	}
	w.stalled = step.Stalled
	w.Observer.Step(step)
}
