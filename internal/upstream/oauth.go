package upstream

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	mcpauth "github.com/mark3labs/mcp-go/client/transport"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/toolweir/toolweir/gateway"
	"github.com/toolweir/toolweir/origins"
)

const oauthTimeout = 30 * time.Second

// A tokenSource gives the bearer token for a request, or "" to try without one.
// rejected is the 401 that the last attempt met, if it did.
type tokenSource interface {
	token(ctx context.Context, rejected *http.Response) (string, error)
}

func newTokenSource(spec Spec) tokenSource {
	if spec.OAuth.Grant == "client_credentials" {
		return &machineTokens{spec: spec, turn: newTurn()}
	}
	return &userTokens{spec: spec, turn: newTurn()}
}

// turn is a lock whose waiters can give up. Renewals take turns, since a refresh
// token may be good for one use.
type turn chan struct{}

func newTurn() turn { return make(turn, 1) }

func (t turn) take(ctx context.Context) error {
	select {
	case t <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (t turn) done() { <-t }

// stillGood reports whether token is not the one that was rejected, nor about to expire.
func stillGood(token string, expiry time.Time, rejected *http.Response) bool {
	return token != "" && (expiry.IsZero() || time.Until(expiry) > 10*time.Second) &&
		(rejected == nil || rejected.Request.Header.Get("Authorization") != "Bearer "+token)
}

// machineTokens uses the client credentials grant, and keeps its token in memory.
type machineTokens struct {
	spec      Spec
	turn      turn
	current   oauth2.Token
	challenge http.Header
}

func (m *machineTokens) token(ctx context.Context, rejected *http.Response) (string, error) {
	if err := m.turn.take(ctx); err != nil {
		return "", err
	}
	defer m.turn.done()
	if rejected != nil {
		m.challenge = rejected.Header
	}
	// The first 401 says where the authorization server is.
	if m.challenge == nil && m.spec.OAuth.TokenURL == "" || stillGood(m.current.AccessToken, m.current.Expiry, rejected) {
		return m.current.AccessToken, nil
	}
	token, err := m.fetch(ctx)
	if err != nil {
		return "", gateway.Explain("toolweir could not get an access token for the server", errors.New(quote(err.Error())))
	}
	m.current = *token
	return token.AccessToken, nil
}

func (m *machineTokens) fetch(ctx context.Context) (*oauth2.Token, error) {
	client := clientcredentials.Config{
		ClientID: m.spec.OAuth.ClientID, ClientSecret: m.spec.OAuth.ClientSecret,
		TokenURL: m.spec.OAuth.TokenURL, Scopes: m.spec.OAuth.Scopes,
		EndpointParams: url.Values{"resource": {resource(m.spec)}},
	}
	if client.TokenURL == "" {
		metadata, err := newOAuthHandler(m.spec, mcpauth.OAuthConfig{}, m.challenge).GetServerMetadata(ctx)
		if err != nil {
			return nil, err
		}
		client.TokenURL = metadata.TokenEndpoint
	}
	return client.Token(context.WithValue(ctx, oauth2.HTTPClient, oauthClient(m.spec)))
}

// userTokens uses the sign-in that [Authorize] saved. It reads the file each time,
// as that command, or another gateway, may have replaced the token.
type userTokens struct {
	spec Spec
	turn turn
}

func (u *userTokens) token(ctx context.Context, rejected *http.Response) (string, error) {
	if err := u.turn.take(ctx); err != nil {
		return "", err
	}
	defer u.turn.done()
	saved, err := loadSignIn(u.spec)
	switch {
	case err != nil && rejected == nil:
		return "", nil // the server may need none
	case err != nil:
		return "", u.needsSignIn(err)
	case stillGood(saved.Token.AccessToken, saved.Token.ExpiresAt, rejected):
		return saved.Token.AccessToken, nil
	case saved.Token.RefreshToken == "":
		return "", u.needsSignIn(errors.New("the sign-in has expired"))
	}
	// A renewal that is cut short could lose the only valid refresh token.
	token, err := saved.handler(u.spec).RefreshToken(context.WithoutCancel(ctx), saved.Token.RefreshToken)
	if err != nil {
		return "", u.needsSignIn(errors.New(quote(err.Error())))
	}
	return token.AccessToken, nil
}

func (u *userTokens) needsSignIn(err error) error {
	return gateway.Explain(fmt.Sprintf("the server needs the user to sign in, by running `toolweir authorize %s` in a terminal", u.spec.Name), err)
}

// resource names the server to its authorization server, without any key in its address.
func resource(spec Spec) string {
	address, err := url.Parse(spec.URL)
	if err != nil {
		return ""
	}
	address.User, address.RawQuery, address.Fragment = nil, "", ""
	return address.String()
}

func newOAuthHandler(spec Spec, config mcpauth.OAuthConfig, challenge http.Header) *mcpauth.OAuthHandler {
	config.AuthServerMetadataURL, config.HTTPClient, config.PKCEEnabled = spec.OAuth.MetadataURL, oauthClient(spec), true
	handler := mcpauth.NewOAuthHandler(config)
	handler.SetBaseURL(resource(spec))
	handler.HandleUnauthorizedResponse(&http.Response{Header: challenge})
	return handler
}

func oauthClient(spec Spec) *http.Client {
	return &http.Client{Timeout: oauthTimeout, CheckRedirect: stayOnOrigin, Transport: secureOnly{spec}}
}

// secureOnly keeps secrets off plain HTTP, and keeps a remote server from
// pointing us at a plain service on the user's machine or network.
type secureOnly struct{ spec Spec }

func (s secureOnly) RoundTrip(req *http.Request) (*http.Response, error) {
	if err := s.check(req.URL); err != nil {
		return nil, err
	}
	return http.DefaultTransport.RoundTrip(req)
}

func (s secureOnly) check(address *url.URL) error {
	server, err := url.Parse(s.spec.URL)
	if address.Scheme == "https" || err == nil && address.Scheme == "http" && origins.Loopback(address.Hostname()) && origins.Loopback(server.Hostname()) {
		return nil
	}
	return errors.New("OAuth needs https, unless both servers are on this machine")
}
