//go:build unix

package cli

import (
	"bufio"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/tidwall/gjson"
)

// serveProcess starts the program as a headless server and returns its URL.
func serveProcess(t *testing.T, stdout io.Writer, flags ...string) (*exec.Cmd, string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "batchscope", append([]string{"serve", "--headless", "--port", "0"}, flags...)...)
	cmd.Stdout = stdout
	stderr, _ := cmd.StderrPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { cmd.Wait() })
	for lines := bufio.NewScanner(stderr); lines.Scan(); {
		if url, ok := strings.CutPrefix(lines.Text(), "serving llama-3.1-8b on "); ok {
			return cmd, url
		}
		t.Log(lines.Text())
	}
	t.Fatal("the server did not start")
	return nil, ""
}

func TestServeEndsStreamsOnASignal(t *testing.T) {
	for _, signal := range []os.Signal{os.Interrupt, syscall.SIGTERM} {
		var stdout strings.Builder
		cmd, url := serveProcess(t, &stdout)
		resp, err := http.Post(url+"/v1/completions", "", strings.NewReader(`{"prompt":"a","max_tokens":100000,"ignore_eos":true,"stream":true}`))
		if err != nil {
			t.Fatal(err)
		}
		cmd.Process.Signal(signal)
		events, err := io.ReadAll(resp.Body)
		resp.Body.Close()
		if err != nil || !strings.HasSuffix(string(events), `"abort"}]}`+"\n\ndata: [DONE]\n\n") {
			t.Errorf("%v: the stream was %q, %v", signal, events, err)
		}
		if err := cmd.Wait(); err != nil || !strings.HasSuffix(stdout.String(), "| msgs=1 | max_tokens=100000\n") {
			t.Errorf("%v: %v, having printed %q", signal, err, stdout.String())
		}
	}
}

func TestChecksAgainstServe(t *testing.T) {
	// Nobody reads its log lines, which must not stop it.
	closed, stdout, _ := os.Pipe()
	closed.Close()
	defer stdout.Close()
	payload := filepath.Join(t.TempDir(), "traffic.jsonl")
	_, url := serveProcess(t, stdout, "--unpaced", "--engine-type", "sglang", "--payload-output", payload)
	for _, args := range [][]string{{"isolation", "--stream", "--timeout", "60", "--url", url + "/v1/"}, {"cache", "--url", strings.TrimPrefix(url, "http://")}} {
		if summary := mustRun(t, append([]string{"check"}, args...)...); gjson.Get(summary, "status").Str != "PASS" {
			t.Errorf("%v: %s", args, summary)
		}
	}
	var summary strings.Builder
	if status := execute([]string{"check", "cache", "--url", url, "--miss-tolerance", "0"}, nil, &summary, io.Discard); status != exitFailed || gjson.Get(summary.String(), "status").Str != "FAIL" {
		t.Errorf("without tolerance: exit status %d, %s", status, summary.String())
	}
	if replay := mustRun(t, "run", payload, "--format", "json"); gjson.Get(replay, "completed").Int() != 8+24+24 {
		t.Errorf("the replay: %s", replay)
	}
}

func TestServeRefusesBadUsageAndLeavesFilesAlone(t *testing.T) {
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer taken.Close()
	_, port, _ := net.SplitHostPort(taken.Addr().String())
	const content = "requests: [{id: a, prompt_len: 5, max_new_tokens: 1}]\n"
	file := filepath.Join(t.TempDir(), "source.yaml")
	os.WriteFile(file, []byte(content), 0o666)

	for want, args := range map[string][]string{
		"choose another --port":      {"--output", file},
		"would overwrite the SOURCE": {file, "--payload-output", file},
		"would overwrite the input":  {file, "--output", file},
		"the input " + file:          {"--server-log", file, "--output", file},
		"the settings come from":     {"--launch", file, "--payload-output", file},
		"a file of its own":          {"--output", file, "--payload-output", file},
		"from 0 to 65535":            {"--port", "70000"},
		"--max-queue 0":              {"--max-queue", "0"},
	} {
		var stderr strings.Builder
		status := execute(append([]string{"serve", "--headless", "--port", port}, args...), nil, io.Discard, &stderr)
		if kept, _ := os.ReadFile(file); status != exitRefused || !strings.Contains(stderr.String(), want) || string(kept) != content {
			t.Errorf("%v: exit status %d, %q, leaving %q", args, status, stderr.String(), kept)
		}
	}
}
