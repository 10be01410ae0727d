package driver_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"

	"k8s.io/client-go/rest"
)

type transport func(*http.Request) (*http.Response, error)

func (t transport) RoundTrip(r *http.Request) (*http.Response, error) { return t(r) }

func request(method, path string) func(*http.Request) bool {
	return func(r *http.Request) bool { return r.Method == method && r.URL.Path == strings.TrimSuffix(path, "/") }
}

// before has meanwhile run once, just before the first request that matches.
func before(config *rest.Config, matches func(*http.Request) bool, meanwhile func()) *rest.Config {
	var done atomic.Bool
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return transport(func(r *http.Request) (*http.Response, error) {
			if matches(r) && !done.Swap(true) {
				meanwhile()
			}
			return next.RoundTrip(r)
		})
	})
	return config
}

// refuse answers the matching requests with the code, in the API server's place.
func refuse(config *rest.Config, code int, matches func(*http.Request) bool) *rest.Config {
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return transport(func(r *http.Request) (*http.Response, error) {
			if !matches(r) {
				return next.RoundTrip(r)
			}
			answer := httptest.NewRecorder()
			http.Error(answer, "not today", code)
			return answer.Result(), nil
		})
	})
	return config
}
