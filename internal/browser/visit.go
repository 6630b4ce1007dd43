package browser

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/toolweir/toolweir/gateway"
	"github.com/toolweir/toolweir/internal/browser/devtools"
	"github.com/toolweir/toolweir/internal/proxy"
	"github.com/toolweir/toolweir/origins"
)

// Visit implements [gateway.Page].
func (p *page) Visit(ctx context.Context, permit gateway.VisitPermit) error {
	spec := permit.Spec()
	var state *siteState
	p.mu.Lock()
	fresh := spec.SignIn && !p.signedIn[spec.Origin]
	p.mu.Unlock()
	if fresh {
		var err error
		if state, err = p.browser.signIn(ctx, p.conn, spec.Origin); err != nil {
			return gateway.Explain("the saved sign-in could not be used; the user can run `toolweir login` again", err)
		}
	}
	return p.visit(ctx, spec.URL, state)
}

// visit loads an address, with a site's cookies and storage if state is not nil.
func (p *page) visit(ctx context.Context, address string, state *siteState) error {
	origin, err := origins.Parse(address)
	if err != nil {
		return err
	}
	select {
	case p.visiting <- struct{}{}:
		defer func() { <-p.visiting }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	if state != nil {
		restored, err := state.restore(ctx, p.conn, p.context, p.tab.id)
		if err != nil {
			return err
		}
		defer restored()
	}
	if d, err := p.mainDocument(); err == nil {
		p.unstick(ctx, d)
	}
	op := &operation{permitted: address, permittedOrigin: origin}
	p.mu.Lock()
	p.begin(ctx, op)
	p.mu.Unlock()
	defer p.finish(op)

	var result struct {
		Error    string `json:"errorText"`
		Download bool   `json:"isDownload"`
	}
	err = p.conn.Call(ctx, p.tab.id, devtools.Navigate, devtools.Params{"url": address}, &result)
	switch {
	case err != nil:
		p.conn.Post(p.tab.id, devtools.StopLoading, nil)
		return err
	case result.Download:
		return gateway.Explain("the address is a download, and downloads are refused", errors.New(result.Error))
	case result.Error != "":
		return p.whyNotLoaded(op, errors.New(result.Error))
	}
	p.mu.Lock()
	p.signedIn[origin] = p.signedIn[origin] || state != nil
	p.mu.Unlock()
	return p.settle(ctx, op, p.tab.target, firstToolOnVisit)
}

// whyNotLoaded gives the reason behind one of the browser's net:: errors.
func (p *page) whyNotLoaded(op *operation, err error) error {
	p.mu.Lock()
	cause, heading, status := op.diverted, p.heading, p.arrival.Response.Status
	p.mu.Unlock()
	if cause == nil && p.proxy != nil {
		cause = p.proxy.Failure(heading)
	}
	for _, known := range []error{proxy.ErrUnresolved, proxy.ErrUnreachable, proxy.ErrOwnPort} {
		if errors.Is(cause, known) {
			return gateway.Explain(known.Error(), cause)
		}
	}
	if cause != nil {
		return cause
	}
	for _, known := range [][2]string{
		{"ERR_CERT_", "the site's certificate is not valid"},
		{"ERR_SSL_", "the site's secure connection failed"},
		{"ERR_HTTP_RESPONSE_CODE", fmt.Sprintf("the site answered with HTTP status %d, and no page", status)},
		{"ERR_INVALID_AUTH", "the site wants an HTTP password, which the gateway never gives"},
		{"ERR_TOO_MANY_REDIRECTS", "the site redirects without end"},
		{"ERR_UNSAFE_PORT", "browsers refuse to load pages from that port"},
		{"ERR_PROXY_CONNECTION", "the attached browser cannot reach the gateway's proxy; if it runs in a container, attach to the container's own address"},
	} {
		if strings.Contains(err.Error(), known[0]) {
			return gateway.Explain(known[1], err)
		}
	}
	return gateway.Explain("the address gave no page", err)
}
