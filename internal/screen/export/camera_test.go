package export

import (
	"bytes"
	"image/gif"
	"image/png"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"batchscope/internal/screen/lesson"
	"batchscope/internal/screen/view"
	"batchscope/model"
	"batchscope/scenarios"
)

func load(t testing.TB, name string) *model.Scenario {
	t.Helper()
	s, err := scenarios.Load(name, scenarios.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func shoot(t testing.TB, format Format, scenes []Scene) []byte {
	t.Helper()
	var out bytes.Buffer
	camera := Camera{State: view.NewState(80, 24)}
	if err := camera.Write(&out, format, scenes); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func TestTheSameInputGivesTheSameBytes(t *testing.T) {
	for _, format := range []Format{FormatText, FormatSVG, FormatPNG, FormatGIF, FormatCast} {
		file := func(last int) []byte {
			first := last
			if format.Animated() {
				first -= 3
			}
			return shoot(t, format, Steps(load(t, "tour"), first, last, 1, time.Second))
		}
		if first := file(12); !bytes.Equal(first, file(12)) || bytes.Equal(first, file(13)) {
			t.Errorf("%s: the bytes do not follow the input", format)
		}
	}
}

func TestPNGHasOnePatchForEachCell(t *testing.T) {
	picture, err := png.Decode(bytes.NewReader(shoot(t, FormatPNG, Steps(load(t, "tour"), 5, 5, 1, 0))))
	if err != nil {
		t.Fatal(err)
	}
	if size := picture.Bounds().Size(); size.X != 2*(80*10+20) || size.Y != 2*(24*20+20) {
		t.Errorf("80x24 takes %v pixels", size)
	}
}

func TestStepsEndOnTheLast(t *testing.T) {
	var steps []int
	for _, scene := range Steps(nil, 2, 9, 3, time.Second) {
		steps = append(steps, scene.Step)
	}
	if !slices.Equal(steps, []int{2, 5, 8, 9}) {
		t.Errorf("got %v", steps)
	}
}

func TestALessonHoldsEachStopToBeRead(t *testing.T) {
	l, err := lesson.Open(load(t, "continuous-batching"), nil)
	if err != nil {
		t.Fatal(err)
	}
	film, err := gif.DecodeAll(bytes.NewReader(shoot(t, FormatGIF, Lesson(l))))
	if err != nil {
		t.Fatal(err)
	}
	held := slices.DeleteFunc(slices.Clone(film.Delay), func(hundredths int) bool { return hundredths < 500 })
	if len(held) != len(l.Stops) || len(film.Delay) < 2*len(held) {
		t.Errorf("%d stops are shown with the delays %v", len(l.Stops), film.Delay)
	}
}

func TestEveryCaptionOfTheCourseFitsTheSmallestWindow(t *testing.T) {
	letters := func(s string) string {
		return strings.Map(func(r rune) rune {
			if r <= ' ' || r > '~' || r == '*' || r == '`' {
				return -1
			}
			return r
		}, s)
	}
	for _, entry := range lesson.Course() {
		l, err := lesson.Open(load(t, entry.Name), nil)
		if err != nil {
			t.Fatal(err)
		}
		for _, present := range []bool{false, true} {
			camera := Camera{State: view.NewState(80, 24)}
			camera.State.Present = present
			for i, stop := range l.Stops {
				frame, err := camera.Frame(Stop(l, i))
				if err != nil {
					t.Fatal(err)
				}
				for _, words := range append([]string{stop.Title, stop.Text}, stop.Choices...) {
					if !strings.Contains(letters(frame.Text()), letters(words)) {
						t.Errorf("%s, stop %d cuts off %q:\n%s", entry.Name, i+1, words, frame.Text())
					}
				}
			}
		}
	}
}

// BenchmarkGIF writes 200 frames at 120x36 of a run that keeps every pane busy.
func BenchmarkGIF(b *testing.B) {
	s := &model.Scenario{Name: "busy", Settings: model.Settings{"block_size": "8", "num_gpu_blocks": "200"}}
	for i := range 400 {
		s.Requests = append(s.Requests, model.Request{
			ID: strconv.Itoa(i + 1), ArrivalUS: int64(i) * 8000, MaxNewTokens: 10 + i*7%40,
			Prompt: append(model.Named(uint64(1+i%5), 48), model.Unique(8+i*13%60)...),
		})
	}
	var out bytes.Buffer
	for b.Loop() {
		out.Reset()
		camera := Camera{State: view.NewState(120, 36)}
		if err := camera.Write(&out, FormatGIF, Steps(s, 0, 199, 1, time.Second/5)); err != nil {
			b.Fatal(err)
		}
	}
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	b.ReportMetric(float64(memory.Sys)/(1<<20), "process-MiB")
	b.ReportMetric(float64(out.Len())/(1<<20), "file-MiB")
	if film, err := gif.DecodeAll(&out); err != nil || len(film.Image) != 200 {
		b.Fatalf("the file does not hold 200 frames: %v", err)
	}
}

func TestAnIdleWorkerGivesWayToTheOneThatMadeTheStep(t *testing.T) {
	s := &model.Scenario{Settings: model.Settings{"workers": "3", "router": "round_robin"}}
	for i, output := range []int{1, 20, 20} {
		s.Requests = append(s.Requests, model.Request{ID: strconv.Itoa(i), Prompt: model.Unique(8), MaxNewTokens: output})
	}
	camera := Camera{State: view.NewState(80, 6)}
	camera.State.Bare, camera.State.Panes = true, []view.Pane{view.Batch}
	shown := func(playing bool) (workers []string) {
		for _, step := range []int{0, 10, 11} {
			frame, err := camera.Frame(Scene{Scenario: s, Step: step, Playing: playing})
			if err != nil {
				t.Fatal(err)
			}
			_, title, _ := strings.Cut(frame.Text(), "Batch on worker ")
			workers = append(workers, title[:1])
		}
		return workers
	}
	if got := shown(false); !slices.Equal(got, []string{"0", "2", "1"}) {
		t.Errorf("stills show the workers %v", got)
	}
	if got := shown(true); !slices.Equal(got, []string{"0", "1", "1"}) {
		t.Errorf("an animation shows the workers %v", got)
	}
}
