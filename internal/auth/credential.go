// Package auth says who a bearer token belongs to. It knows the tokens that
// toolweir issued, the one in TOOLWEIR_TOKEN, and an OpenID provider's.
package auth

import "errors"

// Role says what a credential is for. No credential has both roles, so an agent
// cannot approve its own calls.
type Role string

const (
	// Agent may use tools, and answer the elicitations that are sent to it.
	Agent Role = "agent"
	// Approver may use the console.
	Approver Role = "approver"
)

// Credential is a verified caller.
type Credential struct {
	// Name stands for it in the log.
	Name string
	Role Role
	// For names the one agent that an approver answers for, or is "" for all.
	For string
	// Task is the id of its task. It is the same on every replica, and for a new
	// token under the same name, so replacing a token does not wash taint away.
	Task string
	// hash is set for a token that can be revoked.
	hash string
}

// Any other error means that a token could not be checked.
var (
	// ErrInvalid means that the token is unknown, revoked or expired.
	ErrInvalid = errors.New("the bearer token is not valid")
	// ErrScope means that the token is genuine, but not for toolweir's use.
	ErrScope = errors.New("the bearer token lacks the required scope")
)
