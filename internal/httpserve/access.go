package httpserve

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/netip"
	"strings"
	"time"

	"github.com/toolweir/toolweir/internal/auth"
)

// storeTime bounds a look at the store, or at an OpenID provider's keys.
const storeTime = 5 * time.Second

// checkSource refuses what another site's page could have made a browser send.
func (s *Server) checkSource(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		settings, host, origin := s.settings.Load(), hostName(r.Host), r.Header.Get("Origin")
		// DNS rebinding needs a name, so any address may stand.
		if _, err := netip.ParseAddr(host); err != nil && !settings.hosts[host] {
			refuse(w, http.StatusForbidden, "this Host is not allowed: name it in http.public_url or http.allowed_hosts")
			return
		}
		switch {
		case origin == "" || origin == ownOrigin(r):
		case !settings.origins[origin]:
			refuse(w, http.StatusForbidden, "this Origin is not allowed: name it in http.allowed_origins")
			return
		case allowOrigin(w, r, origin):
			return
		}
		next.ServeHTTP(w, r)
	})
}

func ownOrigin(r *http.Request) string {
	if r.TLS != nil {
		return "https://" + r.Host
	}
	return "http://" + r.Host
}

// allowOrigin lets a page at origin read the response, and answers its preflight.
// It never allows credentials, so the page cannot ride on an approver's sign-in.
func allowOrigin(w http.ResponseWriter, r *http.Request, origin string) (answered bool) {
	h := w.Header()
	h.Set("Vary", "Origin")
	h.Set("Access-Control-Allow-Origin", origin)
	h.Set("Access-Control-Expose-Headers", "Mcp-Session-Id, WWW-Authenticate, Retry-After")
	if r.Method != http.MethodOptions {
		return false
	}
	h.Set("Access-Control-Allow-Methods", "GET, POST, DELETE")
	h.Set("Access-Control-Allow-Headers", r.Header.Get("Access-Control-Request-Headers"))
	w.WriteHeader(http.StatusNoContent)
	return true
}

// forAgents admits a request with an agent's credential, within that credential's limits.
func (s *Server) forAgents(next func(http.ResponseWriter, *http.Request, *tenant, []byte)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		settings := s.settings.Load()
		c, ok := s.authenticate(w, r, bearer(r), auth.Agent)
		if !ok {
			return
		}
		t, err := s.tenants.enter(r.Context(), c, settings)
		if err != nil {
			retryLater(w, http.StatusServiceUnavailable, err.Error())
			return
		}
		if !t.limiter.Allow() {
			retryLater(w, http.StatusTooManyRequests, fmt.Sprintf("this credential may make %.0f requests a second", float64(settings.rate)))
			return
		}
		s.withBody(w, r, t, func(body []byte) { next(w, r, t, body) })
	}
}

// console admits approvers alone. It also takes the token as the password of Basic
// authentication, which is the one scheme that a browser will ask its user for.
func (s *Server) console(w http.ResponseWriter, r *http.Request) {
	_, token, basic := r.BasicAuth()
	if !basic {
		token = bearer(r)
	}
	if c, ok := s.authenticate(w, r, token, auth.Approver); ok {
		s.options.Console(c).ServeHTTP(w, r)
	}
}

func bearer(r *http.Request) string {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return strings.TrimSpace(token)
}

// authenticate gives the credential of a token with the role, or refuses the request.
func (s *Server) authenticate(w http.ResponseWriter, r *http.Request, token string, role auth.Role) (auth.Credential, bool) {
	c, err := s.verify(r.Context(), token)
	switch {
	case token == "":
		s.challenge(w, r, role, "")
		refuse(w, http.StatusUnauthorized, "send a token, as Authorization: Bearer TOKEN")
	case errors.Is(err, auth.ErrInvalid):
		s.challenge(w, r, role, "invalid_token")
		refuse(w, http.StatusUnauthorized, err.Error())
	case errors.Is(err, auth.ErrScope):
		s.challenge(w, r, role, "insufficient_scope")
		refuse(w, http.StatusForbidden, err.Error())
	case err != nil:
		s.complaints.Do(func() { slog.Error("cannot check tokens", "error", err) })
		retryLater(w, http.StatusServiceUnavailable, "the token cannot be checked, because the store does not answer")
	case c.Role != role:
		refuse(w, http.StatusForbidden, fmt.Sprintf("this needs an %s's token, and yours is an %s's", role, c.Role))
	default:
		return c, true
	}
	return auth.Credential{}, false
}

func (s *Server) verify(ctx context.Context, token string) (auth.Credential, error) {
	ctx, cancel := context.WithTimeout(ctx, storeTime)
	defer cancel()
	c, err := s.options.Tokens.Verify(ctx, token)
	if provider := s.settings.Load().provider; provider != nil && errors.Is(err, auth.ErrInvalid) {
		return provider.Verify(ctx, token)
	}
	return c, err
}

// challenge tells a client how to sign in.
func (s *Server) challenge(w http.ResponseWriter, r *http.Request, role auth.Role, code string) {
	value := `Bearer realm="toolweir"`
	if code != "" {
		value += `, error="` + code + `"`
	}
	if settings := s.settings.Load(); role == auth.Approver {
		value = `Basic realm="toolweir: give an approver's token as the password"`
	} else if settings.provider != nil {
		value += fmt.Sprintf(", resource_metadata=%q", settings.base(r)+metadataPath+mcpPath)
		if settings.oidc.Scope != "" {
			value += fmt.Sprintf(", scope=%q", settings.oidc.Scope)
		}
	}
	w.Header().Set("WWW-Authenticate", value)
}

func (s *settings) base(r *http.Request) string {
	if s.public != "" {
		return s.public
	}
	return ownOrigin(r)
}

// metadata serves the protected-resource metadata of RFC 9728. The approver's
// scope is left out, since clients ask for every scope that it lists.
func (s *Server) metadata(w http.ResponseWriter, r *http.Request) {
	settings := s.settings.Load()
	document := object{"resource": settings.base(r) + mcpPath, "resource_name": "toolweir", "bearer_methods_supported": []string{"header"}}
	if settings.provider != nil {
		document["authorization_servers"] = []string{settings.oidc.Issuer}
	}
	if settings.oidc.Scope != "" {
		document["scopes_supported"] = []string{settings.oidc.Scope}
	}
	reply(w, http.StatusOK, document)
}
