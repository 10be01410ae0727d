package controlplane

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// Client speaks to the API server as one user. It is safe for concurrent use.
type Client struct {
	// Kubeconfig is the path of a kubeconfig file for this user.
	Kubeconfig string

	server, token, dir string
	http               *http.Client
}

// StatusError is an answer other than 2xx.
type StatusError struct {
	Code int
	Body string
}

func (e *StatusError) Error() string { return fmt.Sprintf("status %d: %s", e.Code, e.Body) }

// Do sends body as JSON to a path such as "/api/v1/nodes", and decodes the answer into result.
// Either may be nil; a json.RawMessage is sent as it is. A PATCH is a merge patch.
func (c *Client) Do(ctx context.Context, method, path string, body, result any) error {
	if err := c.do(ctx, method, path, body, result); err != nil {
		return fmt.Errorf("%s %s%s: %w", method, c.server, path, err)
	}
	return nil
}

func (c *Client) do(ctx context.Context, method, path string, body, result any) error {
	var payload bytes.Buffer
	if body != nil {
		if err := json.NewEncoder(&payload).Encode(body); err != nil {
			return err
		}
	}
	request, err := http.NewRequestWithContext(ctx, method, c.server+path, &payload)
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	if method == http.MethodPatch {
		request.Header.Set("Content-Type", "application/merge-patch+json")
	}
	if c.token != "" {
		request.Header.Set("Authorization", "Bearer "+c.token)
	}
	response, err := c.http.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	answer, err := io.ReadAll(response.Body)
	switch {
	case err != nil:
		return err
	case response.StatusCode >= http.StatusMultipleChoices:
		return &StatusError{Code: response.StatusCode, Body: strings.TrimSpace(string(answer))}
	case result == nil:
		return nil
	}
	return json.Unmarshal(answer, result)
}

// Kubectl runs kubectl as this user, in the test's working folder, and returns its
// standard output. The error holds its standard error.
func (c *Client) Kubectl(tb testing.TB, stdin string, args ...string) (string, error) {
	tb.Helper()
	return run(c.command(tb, "kubectl", args), stdin)
}

// StartHelm starts helm as this user. It does not wait, as only the test can finish a hook.
func (c *Client) StartHelm(tb testing.TB, args ...string) <-chan error {
	tb.Helper()
	cmd, ended := c.command(tb, "helm", args), make(chan error, 1)
	go func() {
		_, err := run(cmd, "")
		ended <- err
	}()
	return ended
}

func (c *Client) command(tb testing.TB, program string, args []string) *exec.Cmd {
	tb.Helper()
	cmd := exec.CommandContext(tb.Context(), locate(tb, program), args...)
	cmd.Env = []string{"KUBECONFIG=" + c.Kubeconfig, "HOME=" + filepath.Join(c.dir, "home")}
	return cmd
}

func run(cmd *exec.Cmd, stdin string) (string, error) {
	var stderr strings.Builder
	cmd.Stdin, cmd.Stderr = strings.NewReader(stdin), &stderr
	out, err := cmd.Output()
	if err != nil {
		return string(out), fmt.Errorf("%s %s: %w: %s", filepath.Base(cmd.Path), strings.Join(cmd.Args[1:], " "), err, stderr.String())
	}
	return string(out), nil
}
