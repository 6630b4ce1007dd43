// Package classifier asks outside detectors about a text: Google Model Armor, or
// a self-hosted model over HTTP. Text that was not examined is never called clean.
package classifier

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/toolweir/toolweir/gateway"
	"github.com/toolweir/toolweir/internal/config"
	"github.com/toolweir/toolweir/internal/rules"
	"github.com/toolweir/toolweir/internal/tokens"
	"github.com/toolweir/toolweir/sanitize"
)

const (
	defaultTimeout = 20 * time.Second
	parallel       = 4
	// maxChunks bounds the requests, and so the bill, that one text can cause.
	maxChunks = 500
	// minChunkTokens is where the splitting of a chunk that is too long gives up.
	minChunkTokens = 64
)

// errTooLong is a service's word that a chunk was over its limit.
var errTooLong = errors.New("the text was too long for it")

// service judges one chunk of a text. It gives an error unless all was examined.
type service func(ctx context.Context, chunk string) (injection bool, _ error)

// Classifier is a [gateway.Classifier].
type Classifier struct {
	name        string
	judge       service
	chunkTokens int
	timeout     time.Duration
}

// New does no work.
func New(c config.Classifier) *Classifier {
	timeout := cmp.Or(c.Timeout, defaultTimeout)
	if c.Type == "model-armor" {
		return &Classifier{"Model Armor", modelArmor(c), modelArmorChunkTokens, timeout}
	}
	return &Classifier{"The HTTP classifier", generic(c), genericChunkTokens, timeout}
}

// Classify implements [gateway.Classifier].
func (c *Classifier) Classify(ctx context.Context, text string) ([]gateway.Finding, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, c.timeout, fmt.Errorf("its timeout is %s", c.timeout))
	defer cancel()
	findings, err := c.classify(ctx, text, span{0, len(text)}, c.chunkTokens)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", c.name, err)
	}
	return findings, nil
}

func (c *Classifier) classify(ctx context.Context, text string, within span, size int) ([]gateway.Finding, error) {
	chunks := split(text, within, size)
	if len(chunks) > maxChunks {
		return nil, fmt.Errorf("the text would take more than %d requests", maxChunks)
	}
	found := make([][]gateway.Finding, len(chunks))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallel)
	for i, s := range chunks {
		if strings.TrimSpace(text[s.start:s.end]) == "" {
			continue // services reject a blank input
		}
		group.Go(func() error {
			injection, err := c.judge(ctx, text[s.start:s.end])
			if errors.Is(err, errTooLong) && size > minChunkTokens {
				found[i], err = c.classify(ctx, text, s, size/2) // its tokens are not ours
			} else if injection {
				found[i] = []gateway.Finding{{
					Rule: "injection.outside-classifier", Severity: rules.High, Start: s.start, End: s.end,
					// The whole chunk is the evidence, so that excusing it excuses no other.
					Message: c.name + " found an injection.", Evidence: sanitize.Visible(text[s.start:s.end]),
				}}
			}
			return err
		})
	}
	err := group.Wait()
	return slices.Concat(found...), err
}

// span is a range of bytes.
type span struct{ start, end int }

// split covers a span with chunks of at most size tokens. Neighbours share a
// quarter, so that a short passage is whole in at least one. It stops once there
// are too many.
func split(text string, within span, size int) (chunks []span) {
	for start := within.start; len(chunks) <= maxChunks; {
		// Bounding the bytes keeps the count linear on text with very long tokens.
		rest := text[start:sanitize.RuneStart(text, min(within.end, start+32*size))]
		end := start + tokens.Prefix(rest, size)
		if chunks = append(chunks, span{start, end}); end == within.end {
			break
		}
		start = sanitize.RuneStart(text, start+(end-start)*3/4)
	}
	return chunks
}
