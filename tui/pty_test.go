//go:build unix

package tui

import (
	"errors"
	"flag"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/charmbracelet/x/vt"
	"github.com/creack/pty"
	"golang.org/x/term"

	_ "batchscope/internal/cli/termquiet" // this test binary is run on a silent pty too
	"batchscope/internal/driver"
	"batchscope/model"
)

// console runs the real program on a pty. It answers none of its questions.
type console struct {
	t        *testing.T
	cmd      *exec.Cmd
	pty, tty *os.File
	cooked   *term.State

	mu       sync.Mutex
	emulator *vt.Emulator
	raw      strings.Builder
	changed  chan struct{}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func launch(t *testing.T, binary string, stdin io.Reader, args ...string) *console {
	t.Helper()
	s := &console{t: t, cmd: exec.Command(binary, args...), emulator: vt.NewEmulator(100, 30), changed: make(chan struct{}, 1)}
	var err error
	s.pty, s.tty, err = pty.Open()
	check(t, err)
	check(t, pty.Setsize(s.pty, &pty.Winsize{Cols: 100, Rows: 30}))
	s.cooked, err = term.GetState(int(s.tty.Fd()))
	check(t, err)
	s.cmd.Env = []string{"TERM=xterm-256color"}
	s.cmd.Stdin, s.cmd.Stdout, s.cmd.Stderr = s.tty, s.tty, s.tty
	if stdin != nil {
		s.cmd.Stdin = stdin
	}
	s.cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true, Ctty: 1}
	check(t, s.cmd.Start())
	t.Cleanup(func() { _, _, _ = s.cmd.Process.Kill(), s.tty.Close(), s.pty.Close() })
	go func() { _, _ = io.Copy(io.Discard, s.emulator) }()
	go func() { _, _ = io.Copy(s, s.pty) }()
	return s
}

func (s *console) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.raw.Write(p)
	select {
	case s.changed <- struct{}{}:
	default:
	}
	return s.emulator.Write(p)
}

func (s *console) read() (screen, raw string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.emulator.String(), s.raw.String()
}

func (s *console) until(what string, holds func(screen, raw string) bool) {
	s.t.Helper()
	for deadline := time.After(time.Minute); !holds(s.read()); {
		select {
		case <-s.changed:
		case <-deadline:
			screen, _ := s.read()
			s.t.Fatalf("waited in vain for %s:\n%s", what, screen)
		}
	}
}

// expect sends keys, and waits until the screen shows some text.
func (s *console) expect(keys, text string) {
	s.t.Helper()
	_, err := s.pty.WriteString(keys)
	check(s.t, err)
	s.until(text, func(screen, _ string) bool { return strings.Contains(screen, text) })
}

func (s *console) endsRestored() {
	s.t.Helper()
	check(s.t, s.cmd.Wait())
	s.isRestored()
}

// isRestored checks that the program undid every mode that it set.
func (s *console) isRestored() {
	s.t.Helper()
	s.until("the main screen, the cursor and the mouse", func(_, raw string) bool {
		after := func(last, first string) bool { return strings.LastIndex(raw, last) > strings.LastIndex(raw, first) }
		return after("\x1b[?1049l", "\x1b[?1049h") && after("\x1b[?25h", "\x1b[?25l") && after("\x1b[?1002l", "\x1b[?1002h")
	})
	if now, err := term.GetState(int(s.tty.Fd())); err == nil && *now != *s.cooked {
		s.t.Error("the terminal is still raw")
	}
}

var crash = flag.Bool("crash", false, "be the program that TestAPanicRestoresTheTerminal runs")

type crashing struct{ driver.Driver }

func (crashing) Play(_, _ time.Duration, _ []model.Breakpoint) (driver.Played, error) {
	panic("broken invariant")
}

func TestAPanicRestoresTheTerminal(t *testing.T) {
	if *crash {
		run, err := driver.NewRecorded(tight())
		check(t, err)
		check(t, Run(t.Context(), Options{Host: driver.NewHost(crashing{run}, nil, nil)}))
	}
	self, err := os.Executable()
	check(t, err)
	s := launch(t, self, nil, "-test.run", t.Name(), "-crash")
	s.until("the trace", func(_, raw string) bool { return strings.Contains(raw, "broken invariant") })
	_ = s.cmd.Wait() // it has failed, as it should
	s.isRestored()
	if _, raw := s.read(); strings.Index(raw, "broken invariant") < strings.Index(raw, "\x1b[?1049l") {
		t.Error("the trace went to the screen that is thrown away")
	}
}

func TestTheRealProgram(t *testing.T) {
	binary := filepath.Join(t.TempDir(), "batchscope")
	if out, err := exec.Command("go", "build", "-o", binary, "batchscope").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}

	t.Run("plays, takes keys and quits", func(t *testing.T) {
		s := launch(t, binary, nil)
		s.expect("", "playing")
		s.expect(":7\r", "step 7")
		s.expect("\x1b[C", "step 8")
		s.expect("p", "one at a time")
		check(t, pty.Setsize(s.pty, &pty.Winsize{Cols: 60, Rows: 20}))
		s.expect("", "needs 80x24")
		s.expect("q", "")
		s.endsRestored()
	})
	t.Run("takes the terminal again after ctrl+z", func(t *testing.T) {
		s := launch(t, binary, nil, "--step", "3")
		s.expect("", "step 3")
		s.expect("\x1a", "")
		s.until("the main screen", func(_, raw string) bool { return strings.Contains(raw, "\x1b[?1049l") })
		// The program may not be listening for the first signal yet.
		resumed := func() bool { _, raw := s.read(); return strings.Count(raw, "\x1b[?1049h") == 2 }
		for tries := 0; !resumed() && tries < 1000; tries++ {
			check(t, s.cmd.Process.Signal(syscall.SIGCONT))
			select {
			case <-s.changed:
			case <-time.After(50 * time.Millisecond):
			}
		}
		s.expect("\x1b[C", "step 4")
		s.expect("q", "")
		s.endsRestored()
	})
	t.Run("is raw again after a stop from outside", func(t *testing.T) {
		s := launch(t, binary, nil, "--step", "3")
		s.expect("", "step 3")
		check(t, s.cmd.Process.Signal(syscall.SIGSTOP))
		check(t, term.Restore(int(s.tty.Fd()), s.cooked)) // as a shell does
		check(t, s.cmd.Process.Signal(syscall.SIGCONT))
		s.until("the screen and the mouse again", func(_, raw string) bool {
			return strings.Count(raw, "\x1b[?1049h") == 2 && strings.Count(raw, "\x1b[?1002h") == 2
		})
		s.expect("\x1b[C", "step 4")
	})
	for _, env := range []string{"TERM=dumb", "LC_ALL=C"} {
		t.Run("draws in ASCII under "+env, func(t *testing.T) {
			s := launch(t, "env", nil, env, binary, "--step", "3")
			s.expect("", "q quit")
			if _, raw := s.read(); strings.ContainsFunc(raw, func(r rune) bool { return r > '~' }) {
				t.Errorf("it wrote %q", raw)
			}
			launch(t, "env", nil, env, binary, "--step", "3", "--ascii=false").expect("", "╭")
		})
	}
	t.Run("asks a silent terminal nothing", func(t *testing.T) {
		s := launch(t, binary, nil, "--step", "3")
		s.expect("", "step 3")
		if _, raw := s.read(); strings.Contains(raw, "\x1b]11;?") || strings.Contains(raw, "\x1b[6n") {
			t.Error("it asked the terminal a question, and would wait five seconds for the answer")
		} else if !strings.Contains(raw, "38;5;") {
			t.Error("it lost the terminal's 256 colours")
		}
	})
	t.Run("takes keys while a trace comes on stdin", func(t *testing.T) {
		s := launch(t, binary, strings.NewReader(`{"timestamp":0,"input_length":600,"output_length":9,"hash_ids":[1,2]}`+"\n"), "-", "--paused")
		s.expect("", "paused")
		s.expect("G", "ended")
		s.expect("\x03", "")
		s.endsRestored()
	})
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT} {
		t.Run("restores the terminal on "+signal.String(), func(t *testing.T) {
			s := launch(t, binary, nil, "--present")
			s.expect("", "playing")
			check(t, s.cmd.Process.Signal(signal))
			s.endsRestored()
		})
	}
	t.Run("points to run without a terminal", func(t *testing.T) {
		out, err := exec.Command(binary).CombinedOutput()
		exit, ok := errors.AsType[*exec.ExitError](err)
		if !ok || exit.ExitCode() != 2 || !strings.Contains(string(out), "batchscope run tour") {
			t.Errorf("%v: %s", err, out)
		}
	})
}
