package live

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
)

// A pager fetches the pages of several lists, one after another.
type pager struct {
	client rest.Interface
	opts   Options
	// lists are those not yet finished; token and objects say how far the first has got.
	lists   []list
	token   string
	objects int
}

// next returns one page of JSON, or io.EOF after the last.
func (p *pager) next(ctx context.Context) ([]byte, error) {
	if len(p.lists) == 0 {
		return nil, io.EOF
	}
	current := p.lists[0]
	body, err := p.fetch(ctx, current, p.token)
	if token := resumeToken(err); token != "" {
		body, err = p.fetch(ctx, current, token)
	}
	if err != nil {
		return nil, fmt.Errorf("listing %s: %w", current.String(), err)
	}
	var page struct {
		Kind     string          `json:"kind"`
		Metadata metav1.ListMeta `json:"metadata"`
		Items    []struct{}      `json:"items"`
	}
	if json.Unmarshal(body, &page) != nil || !strings.HasSuffix(page.Kind, "List") {
		return nil, fmt.Errorf("listing %s: the answer is not a Kubernetes list; is a proxy or a login page in the way?", current.String())
	}

	p.token, p.objects = page.Metadata.Continue, p.objects+len(page.Items)
	if p.opts.OnPage != nil {
		p.opts.OnPage(current.String(), p.objects)
	}
	if p.token == "" {
		p.lists, p.objects = p.lists[1:], 0
	}
	return body, nil
}

func (p *pager) fetch(ctx context.Context, l list, token string) ([]byte, error) {
	request := l.request(p.client, p.opts.PageSize)
	if token != "" {
		request = request.Param("continue", token)
	}
	result := request.Do(ctx)
	body, _ := result.Raw() // Error has the same failure, with the server's own words
	return body, result.Error()
}

// resumeToken returns the token with which the server offers to go on from its
// present state, when a list has taken longer than it keeps history. No snapshot
// of several kinds is of one instant anyway.
func resumeToken(err error) string {
	var status *apierrors.StatusError
	if apierrors.IsResourceExpired(err) && errors.As(err, &status) {
		return status.ErrStatus.Continue
	}
	return ""
}

// A stream reads chunks as it needs them, so that only one page is in memory.
type stream struct {
	next   func() ([]byte, error)
	unread []byte
	err    error
}

func (s *stream) Read(p []byte) (int, error) {
	for len(s.unread) == 0 {
		if s.err != nil {
			return 0, s.err
		}
		s.unread, s.err = s.next()
	}
	n := copy(p, s.unread)
	s.unread = s.unread[n:]
	return n, nil
}
