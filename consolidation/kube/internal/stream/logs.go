package stream

import (
	"bufio"
	"bytes"
	"cmp"
	"io"
	"regexp"
	"slices"
)

// markerBytes is more than the longest line that kubectl makes of the names of a container, a namespace and a pod.
const markerBytes = 1 << 10

// The lines that `kubectl cluster-info dump` writes between its lists. Neither JSON nor an object in YAML has such a line.
var (
	logStart = regexp.MustCompile(`^==== START( logs for \S+( \S+)*? ====)`)
	farewell = regexp.MustCompile(`^Cluster info dumped to .*`) // of old versions
	fence    = []byte("====")
)

// logFilter reads a text without the logs in it. It keeps their line feeds, so that lines keep their numbers.
type logFilter struct {
	in *bufio.Reader
	// end closes the current log, and is nil outside one. It may stand anywhere, as a log need not end in a line feed.
	end       []byte
	lineFeeds int // of logs, yet to be given out
	midLine   bool
}

func (f *logFilter) Read(p []byte) (int, error) {
	for f.lineFeeds == 0 && len(p) > 0 {
		ahead, err := peek(f.in, max(f.in.Buffered(), 2*markerBytes))
		switch {
		case err != nil || len(ahead) == 0:
			return 0, cmp.Or(err, io.EOF)
		case f.end != nil:
			f.dropLog(ahead)
		case f.midLine || !f.dropMarker(ahead[:min(len(ahead), markerBytes)]):
			n := copy(p, beforeMarker(ahead[:min(len(ahead), len(p)+2*markerBytes)]))
			f.midLine = p[n-1] != '\n'
			return f.in.Discard(n)
		}
	}
	n := min(len(p), f.lineFeeds)
	for i := range n {
		p[i] = '\n'
	}
	f.lineFeeds -= n
	return n, nil
}

// beforeMarker returns the start of ahead, in which no marker begins after the first byte.
func beforeMarker(ahead []byte) []byte {
	if len(ahead) < 2*markerBytes { // the end of the file, which may have the farewell
		return ahead[:cmp.Or(bytes.IndexByte(ahead, '\n')+1, len(ahead))]
	}
	if at := bytes.Index(ahead[1:], fence); at >= 0 {
		return ahead[:1+at]
	}
	return ahead[:len(ahead)-markerBytes]
}

// dropMarker reports whether line starts with one of kubectl's own lines.
func (f *logFilter) dropMarker(line []byte) bool {
	if match := logStart.FindSubmatch(line); match != nil {
		f.end = slices.Concat([]byte("==== END"), match[1])
		f.drop(match[0])
		return true
	}
	match := farewell.Find(line)
	f.drop(match)
	return match != nil
}

func (f *logFilter) dropLog(ahead []byte) {
	switch at := bytes.Index(ahead, f.end); {
	case at >= 0:
		ahead, f.end = ahead[:at+len(f.end)], nil
	case len(ahead) >= 2*markerBytes: // its tail may be the start of the marker
		ahead = ahead[:len(ahead)-markerBytes]
	}
	f.drop(ahead)
}

func (f *logFilter) drop(text []byte) {
	f.lineFeeds += bytes.Count(text, []byte{'\n'})
	_, _ = f.in.Discard(len(text)) // it is in the buffer
}
