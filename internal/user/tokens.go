package user

import (
	"context"
	"time"

	"github.com/toolweir/toolweir/gateway"
	"github.com/toolweir/toolweir/internal/auth"
)

// IssueToken makes a token, and returns its secret. The log has its name as the owner.
func (u User) IssueToken(ctx context.Context, token auth.Token, life time.Duration) (string, error) {
	if err := u.log(ctx, "issue", gateway.Record{Owner: token.Name, Arguments: string(token.Role) + " token"}); err != nil {
		return "", err
	}
	return auth.NewTokens(u.Store, "").Issue(ctx, token, life)
}

// RevokeToken withdraws the named token.
func (u User) RevokeToken(ctx context.Context, name string) error {
	if err := u.log(ctx, "revoke", gateway.Record{Owner: name, Arguments: "token"}); err != nil {
		return err
	}
	return auth.NewTokens(u.Store, "").Revoke(ctx, name)
}
