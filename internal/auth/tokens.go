package auth

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/toolweir/toolweir/gateway"
)

const (
	// An entry's Source is the token's name, and its Subject the token's hash. A
	// token is 130 random bits, so a fast hash is enough.
	scope                = "tokens/"
	kind    gateway.Kind = "token"
	version              = 1

	// prefix lets secret scanners, and Verify, tell our tokens from others.
	prefix = "twr_"
	// fixedName is the name of the token in TOOLWEIR_TOKEN.
	fixedName = "env"
	maxName   = 64
)

// Token describes an issued token. The token itself is never kept.
type Token struct {
	Name string `json:"name"`
	Role Role   `json:"role"`
	// For is as in [Credential].
	For     string    `json:"for,omitempty"`
	Issued  time.Time `json:"issued"`
	Expires time.Time `json:"expires,omitzero"`
}

// Expired reports whether the token's time is up.
func (t Token) Expired() bool { return !t.Expires.IsZero() && !time.Now().Before(t.Expires) }

type stored struct {
	Version int   `json:"version"`
	Token   Token `json:"token"`
}

// Tokens issues and checks tokens. It is safe for concurrent use.
type Tokens struct {
	store gateway.Store
	fixed string

	mu sync.Mutex
	// known mirrors the store as of position, by hash. It is nil until loaded.
	known    map[string]Token
	position int64
}

// NewTokens keeps tokens in store. It also accepts fixed, unless that is empty, as an agent's.
func NewTokens(store gateway.Store, fixed string) *Tokens {
	t := &Tokens{store: store}
	if fixed != "" {
		t.fixed = hash(fixed)
	}
	return t
}

func hash(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:])
}

// Issue makes the token described, which lasts for life, or until revoked if that is 0.
func (t *Tokens) Issue(ctx context.Context, token Token, life time.Duration) (string, error) {
	name := token.Name
	if err := checkName(name); err != nil {
		return "", err
	}
	if life < 0 {
		return "", errors.New("a token's life cannot be negative")
	}
	existing, err := t.named(ctx, name)
	if err != nil {
		return "", err
	}
	if len(existing) > 0 {
		return "", fmt.Errorf("a token named %q exists; to replace it, first run: toolweir token revoke %s", name, name)
	}
	token.Issued = time.Now().UTC()
	if life > 0 {
		token.Expires = token.Issued.Add(life)
	}
	value, err := json.Marshal(stored{version, token})
	if err != nil {
		return "", err
	}
	secret := prefix + rand.Text()
	entry := gateway.Entry{Scope: scope, Kind: kind, Source: name, Subject: hash(secret), Value: string(value), Time: token.Issued}
	if err := t.store.Put(ctx, entry); err != nil {
		return "", err
	}
	return secret, nil
}

func checkName(name string) error {
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._@-"
	switch {
	case name == fixedName:
		return fmt.Errorf("the name %q stands for TOOLWEIR_TOKEN; choose another", name)
	case name == "" || len(name) > maxName || strings.Trim(name, allowed) != "":
		return fmt.Errorf("a token's name is 1 to %d letters, digits and . _ @ -, which %q is not", maxName, name)
	}
	return nil
}

// Revoke withdraws a token. Every replica refuses it from its next request.
func (t *Tokens) Revoke(ctx context.Context, name string) error {
	entries, err := t.named(ctx, name)
	if err != nil {
		return err
	}
	if len(entries) == 0 {
		return fmt.Errorf("no token is named %q; see: toolweir token list", name)
	}
	for i := range entries {
		entries[i].Deleted, entries[i].Time = true, time.Now()
	}
	return t.store.Put(ctx, entries...)
}

func (t *Tokens) named(ctx context.Context, name string) ([]gateway.Entry, error) {
	entries, err := t.store.Entries(ctx, scope)
	return slices.DeleteFunc(entries, func(e gateway.Entry) bool { return e.Source != name }), err
}

// List gives the tokens that are not revoked, by name.
func (t *Tokens) List(ctx context.Context) ([]Token, error) {
	if err := t.Refresh(ctx); err != nil {
		return nil, err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	tokens := make([]Token, 0, len(t.known))
	for _, token := range t.known {
		tokens = append(tokens, token)
	}
	slices.SortFunc(tokens, func(a, b Token) int { return strings.Compare(a.Name, b.Name) })
	return tokens, nil
}

// Verify checks a token against the store as it is now.
func (t *Tokens) Verify(ctx context.Context, secret string) (Credential, error) {
	// Hashes are compared, so the time taken says nothing about a token.
	h := hash(secret)
	if h == t.fixed {
		return Credential{Name: fixedName, Role: Agent, Task: "token-" + fixedName}, nil
	}
	if !strings.HasPrefix(secret, prefix) {
		return Credential{}, ErrInvalid
	}
	if err := t.Refresh(ctx); err != nil {
		return Credential{}, err
	}
	token, ok := t.live(h)
	if !ok {
		return Credential{}, ErrInvalid
	}
	return Credential{Name: token.Name, Role: token.Role, For: token.For, Task: "token-" + token.Name, hash: h}, nil
}

// Lapsed reports whether c has expired, or was revoked before the last Refresh.
func (t *Tokens) Lapsed(c Credential) bool {
	_, ok := t.live(c.hash)
	return c.hash != "" && !ok
}

func (t *Tokens) live(hash string) (Token, bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	token, ok := t.known[hash]
	return token, ok && !token.Expired()
}

// Refresh catches up with the store. Calls overlap, so that none waits for another's query.
func (t *Tokens) Refresh(ctx context.Context) error {
	t.mu.Lock()
	since := t.position
	if t.known == nil {
		since = -1
	}
	t.mu.Unlock()

	entries, position, err := t.store.Changes(ctx, since)
	if err == nil && since < 0 {
		entries, err = t.store.Entries(ctx, scope)
	}
	if err != nil {
		return fmt.Errorf("read the tokens: %w", err)
	}

	t.mu.Lock()
	defer t.mu.Unlock()
	if t.known != nil && position <= t.position {
		return nil
	}
	if since < 0 {
		t.known = map[string]Token{}
	}
	t.position = position
	for _, e := range entries {
		if e.Scope == scope {
			t.apply(e)
		}
	}
	return nil
}

func (t *Tokens) apply(e gateway.Entry) {
	var s stored
	if e.Deleted || json.Unmarshal([]byte(e.Value), &s) != nil || s.Version != version {
		delete(t.known, e.Subject)
		return
	}
	t.known[e.Subject] = s.Token
}
