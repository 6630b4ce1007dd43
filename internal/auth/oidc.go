package auth

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/time/rate"

	"github.com/toolweir/toolweir/internal/config"
	"github.com/toolweir/toolweir/origins"
)

// Provider checks the JWT access tokens of one OpenID provider.
type Provider struct {
	settings config.OIDC
	verifier *oidc.IDTokenVerifier
}

// Discover reads the provider's metadata. Its keys are fetched on first need, and
// again when a token names a new one.
func Discover(ctx context.Context, settings config.OIDC) (*Provider, error) {
	if settings.Audience == "" {
		return nil, errors.New("http.oidc needs an audience, or http.public_url to take it from: otherwise tokens meant for any service would pass")
	}
	if settings.ApproverScope != "" && settings.ApproverScope == settings.Scope {
		return nil, errors.New("http.oidc.approver_scope must differ from scope")
	}
	if !private(settings.Issuer) {
		return nil, fmt.Errorf("http.oidc.issuer must be an https URL, which %q is not", settings.Issuer)
	}
	client := &http.Client{Timeout: 10 * time.Second, Transport: paced{rate.NewLimiter(1, 5)}}
	provider, err := oidc.NewProvider(oidc.ClientContext(ctx, client), settings.Issuer)
	if err != nil {
		return nil, fmt.Errorf("read the metadata of the OpenID provider %s: %w", settings.Issuer, err)
	}
	return &Provider{settings, provider.Verifier(&oidc.Config{ClientID: settings.Audience})}, nil
}

// private reports whether nobody on the network could change what address serves.
func private(address string) bool {
	u, err := url.Parse(address)
	return err == nil && (u.Scheme == "https" || u.Scheme == "http" && origins.Loopback(u.Hostname()))
}

// paced keeps forged tokens, each of which asks for the keys anew, from flooding the provider.
type paced struct{ limiter *rate.Limiter }

func (p paced) RoundTrip(r *http.Request) (*http.Response, error) {
	if err := p.limiter.Wait(r.Context()); err != nil {
		return nil, err
	}
	return http.DefaultTransport.RoundTrip(r)
}

// Verify checks a token's signature, issuer, audience, expiry and scope.
func (p *Provider) Verify(ctx context.Context, raw string) (Credential, error) {
	token, err := p.verifier.Verify(ctx, raw)
	var claims struct {
		Scope any `json:"scope"`
		// Entra ID and Okta use this name.
		Scp any `json:"scp"`
	}
	if err != nil || token.Subject == "" || strings.ContainsRune(token.Subject, 0) || token.Claims(&claims) != nil {
		return Credential{}, ErrInvalid
	}
	scopes := append(words(claims.Scope), words(claims.Scp)...)
	c := Credential{Name: "oidc:" + token.Subject, Role: Agent, Task: "oidc-" + hash(token.Issuer + " " + token.Subject)[:32]}
	switch {
	case p.settings.ApproverScope != "" && slices.Contains(scopes, p.settings.ApproverScope):
		c.Role = Approver
	case p.settings.Scope != "" && !slices.Contains(scopes, p.settings.Scope):
		return Credential{}, ErrScope
	}
	return c, nil
}

// words reads a claim that is a list, or a string of words.
func words(claim any) (all []string) {
	switch claim := claim.(type) {
	case string:
		return strings.Fields(claim)
	case []any:
		for _, item := range claim {
			all = append(all, words(item)...)
		}
	}
	return all
}
