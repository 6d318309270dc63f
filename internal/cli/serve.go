package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/signal"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"batchscope/internal/api/server"
	"batchscope/internal/config/hardware"
	"batchscope/internal/driver"
	"batchscope/internal/tokens/text"
	"batchscope/model"
	"batchscope/tui"
)

type serveFlags struct {
	source            sourceFlags
	screen            screenFlags
	headless, unpaced bool
	host              string
	port              int
	server            server.Options
}

func newServe() *cobra.Command {
	var f serveFlags
	cmd := &cobra.Command{
		Use:   "serve [SOURCE]",
		Short: "Answer OpenAI and SGLang clients, and watch their requests",
		Long: `Answer OpenAI and SGLang clients with the simulated engine, and watch their requests as they come. By default it is vLLM running Llama 3.1 8B on an H100, in real time.

A SOURCE gives the settings, and its requests arrive beside those of the clients.`,
		Example: `batchscope serve
batchscope serve --present          # a small, slow engine for a talk
batchscope serve --headless --engine-type sglang --port 30000
batchscope serve --headless --unpaced --payload-output traffic.jsonl`,
		Args: arguments,
		RunE: func(cmd *cobra.Command, args []string) error { return f.run(cmd, strings.Join(args, "")) },
	}
	flags := cmd.Flags()
	flags.BoolVar(&f.headless, "headless", false, "serve without the screen, and print a line for each request")
	flags.BoolVar(&f.unpaced, "unpaced", false, "send tokens as fast as they can be computed, not in real time")
	flags.StringVar(&f.host, "host", "127.0.0.1", "listen on the address `HOST`")
	flags.IntVar(&f.port, "port", 8000, "listen on `PORT`; 0 picks a free one")
	flags.StringVarP(&f.server.LogPath, "output", "o", "", "write a line for each request to `FILE`")
	flags.StringVar(&f.server.PayloadPath, "payload-output", "", "write each request as JSON to `FILE`, which replays as a SOURCE")
	flags.StringVar(&f.server.Model, "served-model-name", "", "list the model as `NAME` (default: the simulated model's)")
	flags.IntVar(&f.server.MaxQueue, "max-queue", server.DefaultMaxQueue, "answer 429 while `N` requests wait for admission")
	addFlag(cmd, "", "allow-origin", "ORIGIN", "let web pages at this origin use the server, such as http://localhost:3000; repeat it for more", func(value string) error {
		origin, err := server.ParseOrigin(value)
		f.server.AllowOrigins = append(f.server.AllowOrigins, origin)
		return err
	})
	f.screen.register(cmd)
	f.source.register(cmd)
	return cmd
}

func (f *serveFlags) run(cmd *cobra.Command, source string) error {
	if err := f.validate(source); err != nil {
		return err
	}
	defer f.source.close()
	screen := f.screen.options()
	scenario, err := f.scenario(cmd, source, screen.Present)
	if err != nil {
		return err
	}
	speed := driver.Speed{TimesReal: 1}
	if f.unpaced {
		speed = driver.Speed{}
	} else if screen.Present {
		speed.TimesReal = driver.StageSpeed
	}
	live, err := driver.NewLive(scenario, speed)
	if err != nil {
		return err
	}
	notify(cmd, live.Notices()...)
	if !f.headless {
		if err := needTerminal("`batchscope serve --headless` serves without one"); err != nil {
			return err
		}
	}

	// Whoever has seen the port open may signal at once.
	ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	listener, err := f.listen()
	if err != nil {
		return err
	}
	defer listener.Close()
	address := reachableAddress(listener)

	notices := make(chan string, 16)
	opts := f.server
	opts.Host, opts.Model = f.host, text.Clean(cmp.Or(opts.Model, live.State().Config.Worker.Timing.LLM.Name, hardware.DefaultModel))
	opts.Notice = func(notice string) {
		select {
		case notices <- notice:
		default: // nobody is reading them, and requests must not wait for that
		}
	}
	if screen.Present {
		opts.DefaultReply, opts.FirstToken = server.StageReply, server.Commentator(live, opts.Notice)
	}
	fmt.Fprintf(cmd.ErrOrStderr(), "serving %s on http://%s\n", opts.Model, address)
	if f.headless {
		opts.Console = cmd.OutOrStdout()
		go relayNotices(ctx, cmd, notices)
		return failed(server.New(live, opts).Serve(ctx, listener))
	}

	screen.Host = driver.NewHost(live, server.Invitation(address), notices)
	srv := server.New(live, opts)
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return srv.Serve(ctx, listener) })
	group.Go(func() error {
		defer stop()
		return tui.Run(ctx, screen)
	})
	return failed(group.Wait())
}

func (f *serveFlags) validate(source string) error {
	logPath, _ := filepath.Abs(f.server.LogPath)
	payloadPath, _ := filepath.Abs(f.server.PayloadPath)
	switch {
	case f.port < 0 || f.port > 65535:
		return fmt.Errorf("--port %d: it takes a number from 0 to 65535", f.port)
	case f.host == "":
		return errors.New("--host is empty: give 127.0.0.1 for this machine alone, or 0.0.0.0 for every network")
	case f.server.MaxQueue < 1:
		return fmt.Errorf("--max-queue %d: it takes a whole number from 1 up", f.server.MaxQueue)
	case f.server.LogPath != "" && logPath == payloadPath && f.server.LogPath != os.DevNull:
		return fmt.Errorf("--output and --payload-output both name %s: give each a file of its own", f.server.LogPath)
	case keepInputs(f.server.PayloadPath, source) != nil:
		return fmt.Errorf("--payload-output %s would overwrite the SOURCE: name another file", f.server.PayloadPath)
	case keepInputs(f.server.PayloadPath, f.source.inputs(source)...) != nil:
		return fmt.Errorf("--payload-output %s would overwrite a file that the settings come from: name another file", f.server.PayloadPath)
	}
	return keepInputs(f.server.LogPath, f.source.inputs(source)...)
}

func (f *serveFlags) scenario(cmd *cobra.Command, source string, present bool) (*model.Scenario, error) {
	if source != "" {
		s, err := f.source.load(cmd, source)
		if err == nil {
			s.Script, s.NoPrefixData = nil, false // clients bring real prompts, and keep no lesson's time
		}
		return s, err
	}
	s := &model.Scenario{Name: "serve", Settings: model.Settings{"timing": string(model.Roofline)}}
	if present {
		s.Settings = server.StageSettings()
	}
	return s, f.source.apply(cmd, s)
}

func (f *serveFlags) listen() (net.Listener, error) {
	address := net.JoinHostPort(strings.Trim(f.host, "[]"), strconv.Itoa(f.port))
	listener, err := net.Listen("tcp", address)
	if cause, ok := errors.AsType[*net.OpError](err); ok {
		return nil, fmt.Errorf("cannot listen on %s: %w; choose another --port or --host", address, cause.Err)
	}
	return listener, err
}

// reachableAddress is where a client on this machine finds the listener.
func reachableAddress(listener net.Listener) string {
	address := *listener.Addr().(*net.TCPAddr)
	if address.IP.IsUnspecified() {
		address.IP = net.IPv4(127, 0, 0, 1)
	}
	return address.String()
}

func relayNotices(ctx context.Context, cmd *cobra.Command, notices <-chan string) {
	for {
		select {
		case notice := <-notices:
			notify(cmd, notice)
		case <-ctx.Done():
			return
		}
	}
}
