package cli_test

import (
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/dovetail/dovetail/internal/cli"
)

// onATerminal returns all that the program writes to a terminal of 80 columns.
func onATerminal(t *testing.T, args ...string) string {
	t.Helper()
	screen, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	if err != nil {
		t.Skip("needs a pseudo-terminal:", err)
	}
	defer screen.Close()
	fd := int(screen.Fd())
	require.NoError(t, unix.IoctlSetPointerInt(fd, unix.TIOCSPTLCK, 0))
	require.NoError(t, unix.IoctlSetWinsize(fd, unix.TIOCSWINSZ, &unix.Winsize{Row: 24, Col: 80}))
	number, err := unix.IoctlGetUint32(fd, unix.TIOCGPTN)
	require.NoError(t, err)
	terminal, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	require.NoError(t, err)

	status := make(chan int, 1)
	go func() {
		defer terminal.Close()
		status <- cli.Run(t.Context(), append([]string{"dovetail"}, args...), nil, terminal, terminal)
	}()
	shown, _ := io.ReadAll(screen) // it ends in an error when the other side closes
	require.Zero(t, <-status, string(shown))
	return strings.ReplaceAll(string(shown), "\r\n", "\n")
}

func TestATerminalGetsProgressColourAndWrapping(t *testing.T) {
	const clearLine = "\r\x1b[K"
	t.Setenv("TERM", "xterm")
	shown := onATerminal(t, "simulate", "-f", sample)
	assert.Contains(t, shown, "Round 1: planning 10 nodes")
	assert.Contains(t, shown, clearLine+"\x1b[1;32mSaves", "the result takes the place of the progress")

	t.Setenv("NO_COLOR", "1")
	shown = onATerminal(t, "simulate", "-f", sample)
	assert.Contains(t, shown, clearLine+"Saves")
	assert.NotRegexp(t, "\x1b|[^\n]{81}", shown[strings.LastIndex(shown, clearLine)+len(clearLine):])

	t.Setenv("NO_COLOR", "")
	t.Setenv("TERM", "dumb")
	assert.NotContains(t, onATerminal(t, "simulate", "-f", sample), "\x1b")
}

func TestATerminalIsRemindedOfAnAlarmThatScrolledAway(t *testing.T) {
	t.Setenv("TERM", "xterm")
	path := file(t, "c.yaml", editedSample(t, "kind: PodDisruptionBudget", "kind: Other"))
	assert.Regexp(t, `(?s)WARNING: .*Kept: .*WARNING: the input seems incomplete`, onATerminal(t, "plan", "-f", path, "--color", "never"))
}
