// Package endpoint posts JSON to a service that the user configured, such as a
// model or a classifier.
package endpoint

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolweir/toolweir/internal/secrets"
	"github.com/toolweir/toolweir/origins"
)

const (
	maxAnswerBytes = 4 << 20
	attempts       = 3
	firstPause     = 250 * time.Millisecond
)

// Endpoint is one URL. Errors never quote it, as it may hold a key.
type Endpoint struct {
	URL string
	// Token, if set, gives the bearer token.
	Token func() (string, error)
}

// FromEnv gives a Token that reads the named variable, or nil for no name.
func FromEnv(name string) func() (string, error) {
	if name == "" {
		return nil
	}
	return func() (string, error) {
		if token := strings.TrimSpace(os.Getenv(name)); token != "" {
			return token, nil
		}
		return "", fmt.Errorf("the environment variable %s is not set", name)
	}
}

// Remote gives the origin of a URL that is not plainly on this machine, or "".
func Remote(rawURL string) string {
	o, _ := origins.Parse(rawURL)
	if addr, numeric := o.Addr(); addr.IsLoopback() || addr.IsUnspecified() || !numeric && o.Local() {
		return ""
	}
	return o.String()
}

// StatusError is an answer other than 200.
type StatusError struct {
	Code int
	// Body is the start of what the service said.
	Body       string
	retryAfter time.Duration
}

func (e *StatusError) Error() string {
	return fmt.Sprintf("the endpoint answered %d %s: %s", e.Code, http.StatusText(e.Code), e.Body)
}

// Status gives the HTTP status behind err, or 0.
func Status(err error) int {
	if status, ok := errors.AsType[*StatusError](err); ok {
		return status.Code
	}
	return 0
}

// Post sends in, and reads the answer into out. It tries again, within ctx,
// while the service says that it is busy.
func (e Endpoint) Post(ctx context.Context, in, out any) error {
	body, err := json.Marshal(in, jsontext.AllowInvalidUTF8(true), json.Deterministic(true))
	if err != nil {
		return err
	}
	for attempt := 1; ; attempt++ {
		err := e.post(ctx, body, out)
		busy, _ := errors.AsType[*StatusError](err)
		if busy == nil || attempt == attempts || busy.Code != http.StatusTooManyRequests && busy.Code != http.StatusServiceUnavailable {
			return err
		}
		select {
		case <-time.After(max(busy.retryAfter, firstPause<<(attempt-1))):
		case <-ctx.Done():
			return err
		}
	}
}

func (e Endpoint) post(ctx context.Context, body []byte, out any) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, e.URL, bytes.NewReader(body))
	if err != nil {
		return secrets.WithoutURL(err)
	}
	req.Header.Set("Content-Type", "application/json")
	if e.Token != nil {
		token, err := e.Token()
		if err != nil {
			return err
		}
		req.Header.Set("Authorization", "Bearer "+token)
	}
	// A redirect would take the text somewhere that the user did not name.
	client := http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	resp, err := client.Do(req)
	if err != nil {
		return fmt.Errorf("the endpoint did not answer: %w", secrets.WithoutURL(err))
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		said, _ := io.ReadAll(io.LimitReader(resp.Body, 300)) // the status is the error
		seconds, _ := strconv.ParseUint(resp.Header.Get("Retry-After"), 10, 16)
		return &StatusError{resp.StatusCode, strings.Join(strings.Fields(string(said)), " "), time.Duration(seconds) * time.Second}
	}
	if err := json.UnmarshalRead(io.LimitReader(resp.Body, maxAnswerBytes), out, jsontext.AllowInvalidUTF8(true)); err != nil {
		return fmt.Errorf("the endpoint's answer is unreadable: %w", err)
	}
	return nil
}
