package gateway

import (
	"time"

	"github.com/toolweir/toolweir/internal/policy"
	"github.com/toolweir/toolweir/origins"
)

// Settings are the user's policy. The zero value is the default policy.
type Settings struct {
	// Sites are the origins that the user named.
	Sites origins.Sets
	// Addresses are the canonical URLs by which the user named them, wildcards aside.
	Addresses []string
	// Tools holds the user's word on single tools, by source and then by tool.
	// A site's source is its pattern's String; the tool "*" stands for the rest.
	Tools map[string]map[string]ToolRule
	// ThirdParties lists the sites, by their pattern's String, whose pages may
	// load nothing from another site but the hosts given.
	ThirdParties map[string]origins.HostList
	// Sensitive adds to the built-in list. Blocklist is refused outright.
	Sensitive, Blocklist origins.HostList
	// Exceptions silence single findings in tool definitions.
	Exceptions []Exception

	Mode    Mode
	Profile Profile
	// Spotlight is "auto" (or ""), "base64", "datamark" or "delimit".
	Spotlight string
	// MaxOutputTokens caps a result as delivered; 0 leaves that to the profile.
	MaxOutputTokens int
	// PageOverflow pages a result that is over the cap, instead of refusing it.
	PageOverflow bool
	// CallTimeout bounds a call, less any time spent waiting for the user; 0 is
	// 50 s for a site and 10 minutes for a server.
	CallTimeout time.Duration
	// ExposeTools also lists the tools of named sites as ordinary tools.
	ExposeTools bool
	// CriticAdmits lets the critic admit a relevant, non-sensitive origin for reading.
	CriticAdmits bool
	// MaxPages bounds the pages that one task has open; 0 is 8.
	MaxPages int

	// Without turns defences off, so that an evaluation can measure each.
	Without policy.Layers
}

// Exception silences one rule for one tool of one source.
type Exception struct {
	Rule, Source, Tool, Reason string
}

// Digest gives the digest by which [Control.Except] knows the same finding.
func (e Exception) Digest() string { return digest(e.Source, e.Tool, e.Rule) }

// ToolRule is the user's standing word on a tool.
type ToolRule = policy.ToolRule

// The rules that a user can set on a tool.
const (
	AllowTool = policy.AllowTool
	AskTool   = policy.AskTool
	DenyTool  = policy.DenyTool
)

// Mode says how verdicts are applied.
type Mode uint8

const (
	// Enforce applies every verdict.
	Enforce Mode = iota
	// Report logs what would have been refused or asked, and lets it through.
	Report
	// ReadOnly offers no tool that could write.
	ReadOnly
)

// Profile fits the gateway to the size of the model.
type Profile uint8

const (
	// Standard suits most models.
	Standard Profile = iota
	// Compact suits small ones: short instructions, four tools, a low cap, no base64.
	Compact
	// Full spells the instructions out, and datamarks what Standard only delimits.
	Full
)
