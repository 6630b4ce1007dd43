package config

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"

	"github.com/toolweir/toolweir/gateway"
	"github.com/toolweir/toolweir/internal/textfile"
	"github.com/toolweir/toolweir/origins"
)

// Settings gives the gateway's policy, reading the blocklists. It checks again
// the values that flags can set.
func (c *Config) Settings() (gateway.Settings, error) {
	s := gateway.Settings{
		Tools:           map[string]map[string]gateway.ToolRule{},
		ThirdParties:    map[string]origins.HostList{},
		Mode:            map[string]gateway.Mode{"report": gateway.Report, "read-only": gateway.ReadOnly}[c.Mode],
		Profile:         map[string]gateway.Profile{"compact": gateway.Compact, "full": gateway.Full}[c.Profile],
		Spotlight:       c.Spotlight,
		MaxOutputTokens: c.MaxOutputTokens,
		PageOverflow:    c.Overflow == "page",
		CallTimeout:     c.CallTimeout,
		ExposeTools:     c.ExposeTools,
		CriticAdmits:    c.Critic != nil && c.Critic.AdmitOrigins,
	}
	for _, step := range []func(*gateway.Settings) error{c.checkFlags, c.addSites, c.addHostLists, c.addExceptions} {
		if err := step(&s); err != nil {
			return gateway.Settings{}, err
		}
	}
	for name, server := range c.Servers {
		server.addRules(s.Tools, name)
	}
	return s, nil
}

// Names reports whether one of the config's sites covers o.
func (c *Config) Names(o origins.Origin) bool {
	var named origins.Sets
	for _, site := range slices.Concat(c.Sites, c.ReadSites) {
		if p, err := site.pattern(); err == nil { // Settings reports the others
			named.ReadOnly = append(named.ReadOnly, p)
		}
	}
	access, _ := named.Lookup(o)
	return access != origins.NoAccess
}

func (c *Config) checkFlags(*gateway.Settings) error {
	v := reflect.ValueOf(*c)
	for _, f := range fieldsOf(v.Type()) {
		value := v.Field(f.index)
		if value.CanInt() && value.Int() < 0 {
			return fmt.Errorf("%s cannot be negative", f.key)
		}
		if value.Kind() == reflect.String && !value.IsZero() {
			if err := f.allows(value.String()); err != nil {
				return fmt.Errorf("%s: %w", f.key, err)
			}
		}
	}
	return nil
}

func (c *Config) addSites(s *gateway.Settings) error {
	for i, site := range slices.Concat(c.Sites, c.ReadSites) {
		p, err := site.pattern()
		if err != nil {
			return err
		}
		if i < len(c.Sites) {
			s.Sites.ReadWrite = append(s.Sites.ReadWrite, p)
		} else {
			s.Sites.ReadOnly = append(s.Sites.ReadOnly, p)
		}
		if _, exact := p.Origin(); exact {
			_, address, _ := origins.ParseURL(site.URL)
			s.Addresses = append(s.Addresses, address)
		}
		for tool, word := range site.Tools {
			setRule(s.Tools, p.String(), tool, word)
		}
		if site.ThirdParties == "block" {
			allowed := s.ThirdParties[p.String()]
			if err := addHosts(&allowed, site.AllowThirdParties); err != nil {
				return err
			}
			s.ThirdParties[p.String()] = allowed
		}
	}
	return nil
}

func (c *Config) addHostLists(s *gateway.Settings) error {
	for _, path := range c.Blocklists {
		text, err := textfile.Read(path)
		if err != nil {
			return fmt.Errorf("read a blocklist: %w", err)
		}
		if err := s.Blocklist.Add(string(text)); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
	}
	return addHosts(&s.Sensitive, c.SensitiveSites)
}

func addHosts(list *origins.HostList, hosts []Host) error {
	for _, h := range hosts {
		if err := h.addTo(list); err != nil {
			return err
		}
	}
	return nil
}

func (c *Config) addExceptions(s *gateway.Settings) error {
	for _, e := range c.Exceptions {
		if o, err := origins.Parse(e.Source); err == nil {
			e.Source = o.String()
		}
		s.Exceptions = append(s.Exceptions, gateway.Exception(e))
	}
	return nil
}

func (s Server) addRules(rules map[string]map[string]gateway.ToolRule, name string) {
	for tool, word := range s.Tools {
		if s.IncludeTools == nil || slices.Contains(s.IncludeTools, tool) {
			setRule(rules, name, tool, word)
		}
	}
	if s.IncludeTools != nil {
		setRule(rules, name, "*", "deny")
	}
	for _, tool := range s.IncludeTools {
		setRule(rules, name, tool, cmp.Or(s.Tools[tool], s.Tools["*"]))
	}
	for _, tool := range slices.Concat(s.ExcludeTools, s.DisabledTools) {
		setRule(rules, name, tool, "deny")
	}
}

// setRule keeps the strictest word said on a tool. The word "" records no rule,
// which shields the tool from that of "*".
func setRule(rules map[string]map[string]gateway.ToolRule, source, tool, word string) {
	if rules[source] == nil {
		rules[source] = map[string]gateway.ToolRule{}
	}
	rule := map[string]gateway.ToolRule{"allow": gateway.AllowTool, "ask": gateway.AskTool, "deny": gateway.DenyTool}[word]
	rules[source][tool] = max(rules[source][tool], rule)
}
