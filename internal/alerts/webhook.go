package alerts

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/time/rate"

	"github.com/toolweir/toolweir/gateway"
	"github.com/toolweir/toolweir/internal/secrets"
)

const (
	// A webhook gets at most postBurst alerts at once, then one each postEvery.
	postBurst, postEvery = 20, 30 * time.Second
	postTimeout          = 10 * time.Second
	postAttempts         = 3
	// lastChance is how long an exit waits for the webhook.
	lastChance = time.Second
)

// notice is the body of a POST. It has no tool name, as a source chooses those.
type notice struct {
	Version int       `json:"version"`
	Time    time.Time `json:"time"`
	Rule    string    `json:"rule"`
	// Text is the field that chat services show.
	Text   string `json:"text"`
	Task   string `json:"task"`
	Owner  string `json:"owner,omitempty"`
	Source string `json:"source,omitempty"`
}

type webhook struct {
	url     string
	limiter *rate.Limiter
	ctx     context.Context
	cancel  context.CancelFunc
	posts   sync.WaitGroup
}

func newWebhook(url string) *webhook {
	ctx, cancel := context.WithCancel(context.Background())
	return &webhook{url: url, limiter: rate.NewLimiter(rate.Every(postEvery), postBurst), ctx: ctx, cancel: cancel}
}

// send posts an alert in the background. The limiter also bounds the goroutines.
func (h *webhook) send(alert gateway.Record) {
	if h.url == "" || !h.limiter.Allow() {
		return
	}
	reason := alert.Reasons[0]
	n := notice{1, alert.Time, reason.Rule, "toolweir: " + reason.Detail, alert.Task, alert.Owner, alert.Source}
	h.posts.Go(func() {
		if err := h.deliver(n); err != nil {
			slog.Warn("the webhook did not take an alert", "rule", n.Rule, "error", err)
		}
	})
}

func (h *webhook) deliver(n notice) error {
	body, err := json.Marshal(n, jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return err
	}
	for attempt := 1; ; attempt++ {
		if err = h.post(body); err == nil || attempt == postAttempts {
			return err
		}
		select {
		case <-h.ctx.Done():
			return err
		case <-time.After(time.Duration(attempt*attempt) * 500 * time.Millisecond):
		}
	}
}

func (h *webhook) post(body []byte) error {
	req, err := http.NewRequestWithContext(h.ctx, http.MethodPost, h.url, bytes.NewReader(body))
	if err != nil {
		return secrets.WithoutURL(err)
	}
	req.Header.Set("Content-Type", "application/json")
	client := http.Client{
		Timeout:       postTimeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	resp, err := client.Do(req)
	if err != nil {
		return secrets.WithoutURL(err)
	}
	resp.Body.Close()
	if resp.StatusCode/100 != 2 {
		return fmt.Errorf("status %d", resp.StatusCode)
	}
	return nil
}

func (h *webhook) close() {
	defer time.AfterFunc(lastChance, h.cancel).Stop()
	h.posts.Wait()
	h.cancel()
}
