package audit

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"path"
	"strings"
	"time"

	"github.com/toolweir/toolweir/internal/config"
	"github.com/toolweir/toolweir/internal/secrets"
	"github.com/toolweir/toolweir/manifest"
	"github.com/toolweir/toolweir/origins"
)

const probeTimeout = 20 * time.Second

func isURL(target string) bool {
	scheme, _, _ := strings.Cut(strings.ToLower(target), "://")
	return len(scheme) < len(target) && (scheme == "http" || scheme == "https")
}

// displayName leaves out of a URL the parts that may hold a secret, since
// reports are shared.
func displayName(target string) string {
	if u, err := url.Parse(target); err == nil && isURL(target) {
		return (&url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path}).String()
	}
	return target
}

// address audits a URL as the site or the MCP server that it turns out to be.
func (a *Auditor) address(ctx context.Context, target string) haul {
	name := displayName(target)
	origin, address, err := origins.ParseURL(target)
	if err != nil {
		return failed(name, err)
	}
	asServer := func() haul { return a.server(ctx, name, config.Server{URL: target}) }
	switch a.As {
	case serverKind:
		return asServer()
	case siteKind:
		return a.site(ctx, origin, address)
	}
	status, page, err := probe(ctx, origin, address)
	if err != nil {
		return failed(name, err)
	}
	endpoint := path.Base(name) == "mcp" || path.Base(name) == "sse"
	if page && status < 400 && !endpoint {
		return a.site(ctx, origin, address)
	}
	h := asServer()
	switch {
	case len(h.failures) == 0:
		return h
	case page && (status < 400 || status == http.StatusForbidden): // some sites refuse all but browsers
		return a.site(ctx, origin, address)
	}
	return failed(name, fmt.Errorf("it is not a web page (HTTP %d), and not an MCP server that answers: %.160s", status, h.failures[0].Message))
}

// probe asks for an address as a browser would, and says whether a page came
// back. It follows redirects within the origin, and leaves others to the browser's guard.
func probe(ctx context.Context, origin origins.Origin, address string) (status int, page bool, err error) {
	client := http.Client{Timeout: probeTimeout, CheckRedirect: func(next *http.Request, via []*http.Request) error {
		if to, _ := origins.Parse(next.URL.String()); to != origin || len(via) > 5 {
			return http.ErrUseLastResponse
		}
		return nil
	}}
	// Browsers take every name under localhost for loopback, and Go's resolver does not.
	if strings.HasSuffix(origin.Host(), ".localhost") {
		client.Transport = &http.Transport{DisableKeepAlives: true, DialContext: func(ctx context.Context, network, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, network, fmt.Sprint("localhost:", origin.Port()))
		}}
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return 0, false, err
	}
	request.Header.Set("Accept", "text/html")
	response, err := client.Do(request)
	if err != nil {
		return 0, false, secrets.WithoutURL(err)
	}
	defer response.Body.Close()
	return response.StatusCode, response.StatusCode/100 == 3 || strings.Contains(response.Header.Get("Content-Type"), "html"), nil
}

// server audits what an MCP server offers.
func (a *Auditor) server(ctx context.Context, name string, server config.Server) haul {
	catalog, err := a.Connect(ctx, name, server)
	if err != nil {
		return failed(name, err)
	}
	s := &source{name: name, kind: serverKind, instructions: catalog.Instructions}
	for _, raw := range catalog.Tools {
		s.definitions = append(s.definitions, definition{raw: raw})
	}
	for _, list := range []struct {
		kind  string
		items [][]byte
	}{{"prompts", catalog.Prompts}, {"resources", catalog.Resources}, {"resourceTemplates", catalog.Templates}} {
		for i, raw := range list.items {
			s.findings = append(s.findings, proseFindings(fmt.Sprintf("/%s/%d", list.kind, i), value{raw: raw})...)
		}
	}
	return haul{sources: []*source{s}}
}

// proseFindings vets the strings of a prompt or a resource, down to a prompt's arguments.
func proseFindings(path string, v value) (out []Finding) {
	if text := v.str(); text != "" {
		cleaned, found := manifest.VetText(text, manifest.Options{})
		for _, f := range found {
			placed := newFinding(f, manifest.Instructions)
			placed.Path, placed.Change = path, &Change{Before: shown(text), After: shown(cleaned.String())}
			out = append(out, placed)
		}
	}
	v.each(func(key string, member value) bool {
		prose := key == "name" || key == "title" || key == "description" || key == "arguments"
		if strings.Count(path, "/") < 5 && (prose || v.raw.Kind() == '[') {
			out = append(out, proseFindings(path+"/"+key, member)...)
		}
		return true
	})
	return out
}
