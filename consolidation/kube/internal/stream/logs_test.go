package stream

import (
	"archive/tar"
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func logOf(container, text string) string {
	const marker = "==== %s logs for container %s of pod shop/web-1 ====\n"
	return fmt.Sprintf(marker, "START", container) + text + fmt.Sprintf(marker, "END", container)
}

func TestLogsCountAgainstNoLimit(t *testing.T) {
	const list = "apiVersion: v1\nitems: []\nkind: PodList\n"
	logs := logOf("long", strings.Repeat("x", maxYAMLBytes)) + logOf("many", strings.Repeat("\n", maxYAMLBytes))
	got, err := pieces(strings.NewReader(list + logs + list))
	require.NoError(t, err)
	assert.Equal(t, fmt.Sprintf(`end %d {"apiVersion":"v1","kind":"PodList"}`, maxYAMLBytes+8), got[3])
}

func TestADumpThatEndsInALogGivesItsPiecesAndSaysSo(t *testing.T) {
	log := logOf("a", "one\ntwo\n")
	for size := strings.Index(log, "\n"); size < len(log)-1; size++ {
		got, err := pieces(strings.NewReader("{}\n" + log[:size]))
		require.ErrorIs(t, err, ErrEndsInLog)
		assert.Equal(t, []string{"object 1 {}"}, got)
	}
}

func TestATarArchiveIsToBeUnpacked(t *testing.T) {
	for _, format := range []tar.Format{tar.FormatUSTAR, tar.FormatPAX, tar.FormatGNU} {
		var archive bytes.Buffer
		w := tar.NewWriter(&archive)
		require.NoError(t, errors.Join(w.WriteHeader(&tar.Header{Name: "nodes.json", Format: format}), w.Close()))
		for _, data := range [][]byte{archive.Bytes(), gzipped(t, archive.Bytes())} {
			_, err := pieces(bytes.NewReader(data))
			require.ErrorIs(t, err, errArchive)
		}
	}
}

// FuzzLogFilter holds that just the line feeds are left of a log, wherever the buffer ends.
func FuzzLogFilter(f *testing.F) {
	const buffer = 4 * markerBytes
	for padding := uint16(0); padding < 2*buffer; padding += 37 {
		f.Add("a: ====\n", "==== END logs for container b of pod shop/web-1 ====\n\x00", padding, 2*buffer-padding)
		f.Add("", "", uint16(buffer), padding)
	}
	f.Fuzz(func(t *testing.T, text, log string, textPadding, logPadding uint16) {
		text, log = strings.Repeat("t", int(textPadding))+text+"\n", strings.Repeat("l", int(logPadding))+log
		dump := text + logOf("a", log) + text + "Cluster info dumped to standard output"
		got, err := io.ReadAll(&logFilter{in: bufio.NewReaderSize(strings.NewReader(dump), buffer)})
		require.NoError(t, err)
		require.Equal(t, strings.Count(dump, "\n"), bytes.Count(got, []byte{'\n'}))
		if !strings.Contains(text, "==== START") && !strings.Contains(text, "Cluster info") && !strings.Contains(log, "END logs for container a") {
			require.Equal(t, text+strings.Repeat("\n", 2+strings.Count(log, "\n"))+text, string(got))
		}
	})
}
