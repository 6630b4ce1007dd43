package auth

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/toolweir/toolweir/gateway"
)

func TestATokenWorksOnEveryReplicaUntilRevoked(t *testing.T) {
	ctx, store := t.Context(), gateway.NewMemoryStore()
	command, replica := NewTokens(store, ""), NewTokens(store, "")
	if _, err := replica.Verify(ctx, prefix+"UNKNOWN"); !errors.Is(err, ErrInvalid) {
		t.Fatalf("an unknown token gave %v", err)
	}
	secret, err := command.Issue(ctx, Token{Name: "ci", Role: Approver}, 0)
	if err != nil {
		t.Fatal(err)
	}
	first, err := replica.Verify(ctx, secret)
	if err != nil || first.Name != "ci" || first.Role != Approver {
		t.Fatalf("got %+v, %v", first, err)
	}
	if entries, _ := store.Entries(ctx, ""); len(entries) != 1 || strings.Contains(fmt.Sprint(entries), secret[len(prefix):]) {
		t.Errorf("the store holds %v", entries)
	}

	if err := command.Revoke(ctx, "ci"); err != nil {
		t.Fatal(err)
	}
	if _, err := replica.Verify(ctx, secret); !errors.Is(err, ErrInvalid) || !replica.Lapsed(first) {
		t.Errorf("a revoked token gave %v", err)
	}
	secret, _ = command.Issue(ctx, Token{Name: "ci", Role: Agent}, 0)
	if second, err := replica.Verify(ctx, secret); err != nil || second.Task != first.Task {
		t.Errorf("the replacement has task %q, not %q (%v)", second.Task, first.Task, err)
	}
}

func TestATokenExpires(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tokens := NewTokens(gateway.NewMemoryStore(), "")
		secret, _ := tokens.Issue(t.Context(), Token{Name: "brief", Role: Agent}, time.Hour)
		if _, err := tokens.Verify(t.Context(), secret); err != nil {
			t.Fatal(err)
		}
		time.Sleep(time.Hour)
		if _, err := tokens.Verify(t.Context(), secret); !errors.Is(err, ErrInvalid) {
			t.Fatalf("an expired token gave %v", err)
		}
	})
}

func TestAnEmptyFixedTokenAdmitsNobody(t *testing.T) {
	if _, err := NewTokens(gateway.NewMemoryStore(), "").Verify(t.Context(), ""); !errors.Is(err, ErrInvalid) {
		t.Fatalf("got %v", err)
	}
}

func TestBadNames(t *testing.T) {
	tokens := NewTokens(gateway.NewMemoryStore(), "")
	if _, err := tokens.Issue(t.Context(), Token{Name: "taken", Role: Agent}, 0); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"", "taken", fixedName, "a/b", "a b", "oidc:x", "a\x1b[2Jb", strings.Repeat("a", maxName+1)} {
		if _, err := tokens.Issue(t.Context(), Token{Name: name, Role: Agent}, 0); err == nil {
			t.Errorf("%q was accepted", name)
		}
	}
	if err := tokens.Revoke(t.Context(), "absent"); err == nil {
		t.Error("revoking an absent token succeeded")
	}
}
