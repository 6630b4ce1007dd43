// Package config reads toolweir.yaml, and knows where toolweir keeps its files.
//
// The structs are the one description of the file. Their tags drive both the
// decoder and the JSON Schema:
//
//	yaml:"key"          the key; add ",required", ",path" (relative to the config
//	                    file) or ",expand" (${VAR} comes from the environment)
//	enum:"a|b"          the strings allowed
//	doc:"A sentence."   the description in the schema
//
// A type with a validate method is checked after it is read, and the error
// gains the line.
package config

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"time"

	"github.com/toolweir/toolweir/internal/textfile"
)

// Config is the user's configuration. The zero value is the default one, and
// flags may add to it.
type Config struct {
	// File is the file that was read, or "" if there was none.
	File string `yaml:"-"`

	Schema string `yaml:"$schema" doc:"For editors. toolweir ignores it."`

	Sites          []Site      `yaml:"sites" doc:"Origins where the agent may read, and write with your approval."`
	ReadSites      []Site      `yaml:"read_sites" doc:"Origins where the agent may only read."`
	SensitiveSites []Host      `yaml:"sensitive_sites" doc:"Hosts to add to the built-in list of sensitive sites."`
	Blocklists     []string    `yaml:"blocklists,path" doc:"Hosts files or plain lists of hosts that are refused outright."`
	Servers        Servers     `yaml:"mcpServers" doc:"Upstream MCP servers by name, as MCP clients write them."`
	Exceptions     []Exception `yaml:"exceptions" doc:"Findings in tool definitions that you have judged harmless."`

	Mode            string        `yaml:"mode" enum:"enforce|report|read-only" doc:"report logs what would have been refused and lets it through; read-only offers no tool that could write."`
	Profile         string        `yaml:"profile" enum:"compact|standard|full" doc:"Fits instructions, tools, cap and encoding to the size of the model."`
	Spotlight       string        `yaml:"spotlight" enum:"auto|base64|datamark|delimit" doc:"How untrusted text is written inside a fence."`
	MaxOutputTokens int           `yaml:"max_output_tokens" doc:"The cap on one result, as delivered."`
	Overflow        string        `yaml:"overflow" enum:"refuse|page" doc:"What happens to a result over the cap."`
	CallTimeout     time.Duration `yaml:"call_timeout" doc:"The longest that one call may take, less time spent waiting for you."`
	ExposeTools     bool          `yaml:"expose_tools" doc:"Also list the tools of named sites as ordinary MCP tools."`

	Browser     Browser      `yaml:"browser" doc:"The browser that reaches sites."`
	Critic      *Critic      `yaml:"critic" doc:"A second model that checks each action against your task."`
	Classifiers []Classifier `yaml:"classifiers" doc:"Outside detectors of injections, used as well as the built-in one."`
	Store       string       `yaml:"store,expand" doc:"A postgres:// URL, or the path of an SQLite file. The default is SQLite in the state folder."`
	Log         Log          `yaml:"log" doc:"The log of decisions."`
	Alerts      Alerts       `yaml:"alerts" doc:"Alerts on signs of an attack."`
	HTTP        HTTP         `yaml:"http" doc:"Settings for serve --http."`
}

// Load reads the file at path. With "" it reads [DefaultFile], which may be absent.
func Load(path string) (*Config, error) {
	optional := path == ""
	if optional {
		var err error
		if path, err = DefaultFile(); err != nil {
			return nil, err
		}
	}
	text, err := textfile.Read(path)
	if optional && errors.Is(err, fs.ErrNotExist) {
		return &Config{}, nil
	}
	if err != nil {
		return nil, fmt.Errorf("read the config: %w", err)
	}
	return Parse(text, path)
}

// Parse reads YAML or JSON text as if it were the file at path. The error
// names every fault, each on a line of its own.
func Parse(text []byte, path string) (*Config, error) {
	file, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	c := &Config{File: file}
	d := decoder{name: path, dir: filepath.Dir(file)}
	if err := d.document(text, c); err != nil {
		return nil, err
	}
	if c.Store != "" && !hasScheme(c.Store) {
		c.Store = resolvePath(d.dir, c.Store)
	}
	for name, s := range c.Servers {
		s.dir = d.dir
		c.Servers[name] = s
	}
	return c, nil
}
