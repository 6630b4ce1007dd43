package upstream

import (
	"errors"
	"fmt"

	"github.com/toolweir/toolweir/gateway"
	"github.com/toolweir/toolweir/sanitize"
)

// maxQuoted bounds the text of a server's that an error may hold.
const maxQuoted = 2 << 10

var errClosed = errors.New("the gateway is shutting down")

func notSent(err error) error {
	if errors.Is(err, gateway.ErrNotSent) {
		return err
	}
	return fmt.Errorf("%w: %w", gateway.ErrNotSent, err)
}

// alreadySent gives the error of a later step of a call that the server has had,
// so that it cannot say that the call was not sent.
func alreadySent(err error) error {
	if errors.Is(err, gateway.ErrNotSent) {
		return errors.New(err.Error())
	}
	return err
}

// quote makes a server's text short, and inert on a terminal.
func quote(text string) string { return sanitize.Visible(sanitize.Clip(text, maxQuoted)) }
