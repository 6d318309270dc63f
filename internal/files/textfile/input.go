// Package textfile turns a file or a stream into text within the size limits,
// however it was compressed and encoded.
package textfile

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"batchscope/model"
)

const (
	// keepBytes is the most text that is held in memory. More is read again from disk.
	keepBytes = 16 << 20
	headBytes = 256 << 10
)

// Input is text that can be read any number of times. It has been read through
// once, keeping next to nothing, so that whatever is over a limit is refused
// before it can take memory.
type Input struct {
	// Size counts the bytes of text, and Rows the lines that are not blank, up to
	// some number above twice model.MaxRequests.
	Size int64
	Rows int

	text     string // all of it if whole, or else its head
	whole    bool
	longest  int
	stored   io.ReaderAt
	spool    *spool
	progress progress
}

// Open reads r through. If r is a regular file, it must stay open as long as the
// Input. report, which may be nil, hears how far this and each later reading has
// come, and ends it with ErrInterrupted by returning false.
func Open(r io.Reader, report func(share float64) bool) (*Input, error) {
	in := &Input{progress: progress{report: report, to: surveyShare}}
	var size int64
	expected := 0
	if f, ok := r.(*os.File); ok && isUnreadFile(f) {
		in.stored = f
		size, expected = sizes(f)
	} else {
		in.spool = &spool{}
		in.stored, r = in.spool, io.TeeReader(r, in.spool)
	}
	decoded, err := decodeSource(&watchedReader{r: r, progress: &in.progress, size: size})
	if err == nil {
		err = in.survey(decoded, expected)
	}
	if err != nil {
		in.Close()
		return nil, err
	}
	in.NextPass(1)
	return in, nil
}

// decodeSource is Decode that names the kind of a file that is not text.
func decodeSource(stored io.Reader) (io.Reader, error) {
	unpacked, err := Unpack(stored)
	if err != nil {
		return nil, err
	}
	r, head, err := peek(unpacked)
	if err != nil {
		return nil, err
	}
	for _, kind := range []struct{ magic, message string }{
		{"PK\x03\x04", "this is a zip archive or an Excel workbook; unpack it, or save the sheet as CSV"},
		{"\xd0\xcf\x11\xe0", "this is an Excel workbook; save the sheet as CSV"},
		{"PAR1\x15", "this is a Parquet file; convert it to CSV or JSON lines"},
		{"\x28\xb5\x2f\xfd", "this is compressed with zstd, and only gzip is read; unpack it first"},
		{"\xfd7zXZ", "this is compressed with xz, and only gzip is read; unpack it first"},
		{"BZh91AY", "this is compressed with bzip2, and only gzip is read; unpack it first"},
		{gzipMagic, "this is gzipped twice; unpack it once"},
		{"version https://git-lfs", "this is a Git LFS pointer, not the data; fetch it with git lfs pull"},
	} {
		if bytes.HasPrefix(head, []byte(kind.magic)) {
			return nil, errors.New(kind.message)
		}
	}
	if bytes.IndexByte(head, 0) >= 0 {
		return nil, errors.New("this is binary data, not text; give a scenario or a trace in UTF-8 or UTF-16, plain or gzipped")
	}
	return asUTF8(r), nil
}

func isUnreadFile(f *os.File) bool {
	info, err := f.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return false
	}
	at, err := f.Seek(0, io.SeekCurrent)
	return err == nil && at == 0
}

// sizes returns a file's size, and a guess at the text to keep, which saves growing a buffer.
func sizes(f *os.File) (stored int64, kept int) {
	info, err := f.Stat()
	if err != nil {
		return 0, 0
	}
	text := info.Size()
	// A gzip file ends with the size of its content. What cannot be read stays 0.
	var magic, size [4]byte
	if _, _ = f.ReadAt(magic[:], 0); bytes.HasPrefix(magic[:], []byte(gzipMagic)) {
		_, _ = f.ReadAt(size[:], info.Size()-4)
		text = int64(binary.LittleEndian.Uint32(size[:]))
	}
	return info.Size(), int(min(text, keepBytes))
}

// Close frees the disk space that a long stream took.
func (in *Input) Close() {
	if in.spool != nil {
		in.spool.close()
	}
}

func (in *Input) survey(r io.Reader, expected int) error {
	var kept strings.Builder
	kept.Grow(expected)
	var lines lineCounter
	buf := make([]byte, 64<<10)
	for {
		n, err := r.Read(buf)
		if in.Size += int64(n); in.Size > model.MaxInputBytes {
			return fmt.Errorf("more than the limit of %d GiB of text; cut the file into parts", model.MaxInputBytes>>30)
		}
		if in.Size <= keepBytes {
			kept.Write(buf[:n])
		}
		if lines.add(buf[:n]); lines.longest > model.MaxDocumentBytes {
			return Errorf(lines.longestAt, "longer than the limit of %d MiB in one line; write one request to a line", model.MaxDocumentBytes>>20)
		}
		if err == io.EOF {
			break
		}
		if err != nil {
			return err
		}
	}
	in.Rows, in.longest = lines.filled, lines.longest
	if in.text, in.whole = kept.String(), in.Size <= keepBytes; !in.whole {
		in.text = strings.Clone(in.text[:headBytes])
	}
	if in.Rows == 0 {
		return errors.New("it is empty, or was cut off at the start; give a scenario or a trace")
	}
	return nil
}

// lineCounter measures lines as they stream past.
type lineCounter struct {
	ended, filled      int
	length             int // of the line under way
	hasText            bool
	longest, longestAt int // lines within one chunk do not count
}

func (c *lineCounter) add(chunk []byte) {
	first := bytes.IndexByte(chunk, '\n')
	if first < 0 {
		first = len(chunk)
	}
	if c.length += first; c.length > c.longest {
		c.longest, c.longestAt = c.length, c.ended+1
	}
	if first < len(chunk) {
		c.length = len(chunk) - bytes.LastIndexByte(chunk, '\n') - 1
	}
	ends := bytes.Count(chunk, []byte("\n"))
	if c.ended += ends; ends > 0 && ends == len(chunk) {
		c.hasText = false
		return
	}
	for i := 0; i < len(chunk) && c.filled <= 2*model.MaxRequests; i++ {
		if !c.hasText {
			if chunk[i] <= ' ' {
				continue
			}
			c.hasText = true
			c.filled++
		}
		end := bytes.IndexByte(chunk[i:], '\n')
		if end < 0 {
			return
		}
		i, c.hasText = i+end, false
	}
}

// Head returns the start of the text, enough to tell its format by.
func (in *Input) Head() string { return in.text[:min(len(in.text), headBytes)] }

// Reader returns the text from its start.
func (in *Input) Reader() (io.Reader, error) {
	r, err := in.reread()
	return &watchedReader{r: r, progress: &in.progress, size: in.Size}, err
}

func (in *Input) reread() (io.Reader, error) {
	if in.whole {
		return strings.NewReader(in.text), nil
	}
	return Decode(io.NewSectionReader(in.stored, 0, 1<<62))
}

// Text returns the whole text, if it is no more than one document may hold.
func (in *Input) Text() (string, error) {
	if in.whole {
		return in.text, nil
	}
	if in.Size > model.MaxDocumentBytes {
		return "", fmt.Errorf("more than the limit of %d MiB in one YAML or JSON document; write the requests as JSON lines or CSV",
			model.MaxDocumentBytes>>20)
	}
	r, err := in.reread()
	if err != nil {
		return "", err
	}
	var text strings.Builder
	text.Grow(int(in.Size))
	_, err = io.Copy(&text, io.LimitReader(r, in.Size))
	return text.String(), err
}

// Lines calls visit with each line that is not blank, trimmed, until it returns
// an error. A line may share memory with the whole text: clone what is kept.
func (in *Input) Lines(visit func(number int, line string) error) error {
	number, offset := 0, int64(0)
	return in.batches(func(batch string) error {
		for line := range strings.Lines(batch) {
			number, offset = number+1, offset+int64(len(line))
			// Joining files puts their byte-order marks in the middle.
			if line = strings.TrimSpace(strings.TrimPrefix(line, bom)); line == "" {
				continue
			}
			if err := in.Reached(offset); err != nil {
				return err
			}
			if err := visit(number, line); err != nil {
				return err
			}
		}
		return nil
	})
}

// batches calls visit with the text in parts that end at line ends, until it returns an error.
func (in *Input) batches(visit func(batch string) error) error {
	if in.whole {
		return visit(in.text)
	}
	r, err := in.reread()
	if err != nil {
		return err
	}
	// The buffer holds any line, and yields as many whole lines as it has.
	size := in.longest + headBytes
	scanner := bufio.NewScanner(r)
	scanner.Buffer(make([]byte, size), size)
	scanner.Split(wholeLines())
	for scanner.Scan() {
		if err := visit(scanner.Text()); err != nil {
			return err
		}
	}
	return scanner.Err()
}

// wholeLines splits after the last line end, and never searches a byte twice.
func wholeLines() bufio.SplitFunc {
	searched := 0
	return func(data []byte, atEOF bool) (int, []byte, error) {
		end := len(data)
		if !atEOF {
			last := bytes.LastIndexByte(data[searched:], '\n')
			if last < 0 {
				searched = len(data)
				return 0, nil, nil
			}
			end = searched + last + 1
		}
		if searched = 0; end == 0 {
			return 0, nil, nil
		}
		return end, data[:end], nil
	}
}
