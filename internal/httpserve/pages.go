package httpserve

import (
	"cmp"
	"context"
	"errors"
	"sync"

	"github.com/toolweir/toolweir/gateway"
)

// LimitPages bounds the tabs that all tasks together hold, and counts them in m.
// A limit of 0 is the default.
func LimitPages(b gateway.Browser, limit int, m *Metrics) gateway.Browser {
	return limitedBrowser{b, int64(cmp.Or(limit, defaultMaxPages)), m}
}

type limitedBrowser struct {
	gateway.Browser
	limit   int64
	metrics *Metrics
}

func (b limitedBrowser) NewPage(ctx context.Context, guard gateway.Guard) (gateway.Page, error) {
	release := sync.OnceFunc(func() { b.metrics.pages.Add(-1) })
	if b.metrics.pages.Add(1) > b.limit {
		release()
		return nil, gateway.Explain("this shared gateway has no free tab; close a site, or try again later", errors.New("http.max_pages is reached"))
	}
	page, err := b.Browser.NewPage(ctx, guard)
	if err != nil {
		release()
		return nil, err
	}
	return countedPage{page, release}, nil
}

type countedPage struct {
	gateway.Page
	release func()
}

func (p countedPage) Close() error {
	defer p.release()
	return p.Page.Close()
}

// HandOver would open a window on the server, where no user sits.
func (countedPage) HandOver(context.Context) error {
	return gateway.Explain("a shared gateway cannot show a page to the user", errors.ErrUnsupported)
}
