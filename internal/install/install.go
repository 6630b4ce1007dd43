// Package install adds the gateway to an MCP client's config, and takes it out.
//
// [Install] and [Uninstall] only read, and give a [Plan] to show or apply. Edits
// leave every other byte of a file alone. A backup holds the file as it would be
// without toolweir, and a receipt says whether it has changed since.
package install

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/toolweir/toolweir/internal/config"
)

// Options say what the client is to start.
type Options struct {
	// Project is the folder whose config is edited, or "" for the user's own.
	Project string
	// Binary is toolweir's absolute path, and Env its variables.
	Binary string
	Env    map[string]string
	// Config is what the gateway will read. ConfigFile names it, unless it is the default.
	Config     *config.Config
	ConfigFile string
	// Sites and ReadSites, if either has any, replace those of an earlier install.
	Sites, ReadSites []string
	// Wrap moves the client's servers behind the gateway. Hook adds the prompt hook.
	Wrap, Hook bool
}

// Plan is a change that has not been made.
type Plan struct {
	// Steps say what will change, and Notes what else the user should know.
	Steps, Notes []string
	// Next says how to make the client take the change.
	Next string

	writes []write
	// superseded means that a moved server could not be put back under its name.
	superseded bool
}

func (p *Plan) step(format string, args ...any) {
	p.Steps = append(p.Steps, fmt.Sprintf(format, args...))
}

func (p *Plan) note(format string, args ...any) {
	p.Notes = append(p.Notes, fmt.Sprintf(format, args...))
}

// Apply writes the files. Their order is such that a failure midway loses no server.
func (p *Plan) Apply() error {
	writes := slices.DeleteFunc(slices.Clone(p.writes), func(w write) bool { return digest(w.from) == digest(w.to) })
	for _, w := range writes {
		if err := w.check(); err != nil {
			return err
		}
	}
	for _, w := range writes {
		// A running client rewrites its config often, so look once more.
		if err := w.check(); err != nil {
			return err
		}
		if err := w.apply(); err != nil {
			return err
		}
	}
	return nil
}

// Install plans to add the gateway to a client, or to bring its entry up to date.
func Install(clientName string, o Options) (*Plan, error) {
	t, err := openTarget(clientName, o.Project)
	if err != nil {
		return nil, err
	}
	p, e := &Plan{Next: t.client.next}, newEntry(t.entry)
	p.choose(e, o)
	if o.Wrap {
		if err := t.wrap(p, e, o); err != nil {
			return nil, err
		}
	}
	if len(t.receipt.Moved) > 0 {
		e.setFlag("--servers", t.serversPath)
	}
	if err := t.writeEntry(e, o); err != nil {
		return nil, err
	}
	if t.config.edited() {
		p.step("Set the server toolweir in %s to: %s", t.config.path, commandLine(o.Binary, e.args()))
	}
	hooks, err := t.addHook(p, e, o)
	if err != nil {
		return nil, err
	}
	t.advise(p, e, o)
	return p, t.save(p, hooks)
}

// choose lays the options over the entry's flags.
func (p *Plan) choose(e *entry, o Options) {
	if len(o.Sites)+len(o.ReadSites) > 0 {
		for _, old := range slices.Concat(e.values("--site"), e.values("--read-site")) {
			if !slices.Contains(o.Sites, old) && !slices.Contains(o.ReadSites, old) {
				p.note("%s is no longer named. To keep a site, name it again.", old)
			}
		}
		e.setFlag("--site", o.Sites...)
		e.setFlag("--read-site", o.ReadSites...)
	}
	if o.ConfigFile != "" {
		e.setFlag("--config", o.ConfigFile)
	}
	if critic := o.Config.Critic; critic != nil && critic.APIKeyEnv != "" {
		e.inherit = append(e.inherit, critic.APIKeyEnv)
	}
	for _, classifier := range o.Config.Classifiers {
		if classifier.APIKeyEnv != "" {
			e.inherit = append(e.inherit, classifier.APIKeyEnv)
		}
	}
}

func (t *target) wrap(p *Plan, e *entry, o Options) error {
	if other := e.value("--servers"); other != "" && other != t.serversPath {
		return t.config.fault(fmt.Errorf("its gateway already takes servers from %s, which was not made for this file", other))
	}
	into, err := openFile(t.serversPath)
	if err != nil {
		return err
	}
	if err := (&wrapping{t, p, o, into, e}).run(); err != nil || !into.edited() {
		return err
	}
	p.writes = append(p.writes, write{into.path, into.found, into.doc.text()})
	// Once the user has edited the file, it never again counts as ours alone.
	if t.receipt.Files[into.path].After == digest(into.found) {
		t.receipt.Files[into.path] = written{After: digest(into.doc.text())}
	}
	return nil
}

// addHook also keeps an earlier hook in step with the entry.
func (t *target) addHook(p *Plan, e *entry, o Options) (*file, error) {
	f, err := t.hookFile(o.Hook)
	if err != nil || f == nil {
		if o.Hook {
			p.note("%s has no prompt hook. State a task with: toolweir task set TEXT", t.client.title)
		}
		return nil, err
	}
	command, err := hookCommand(t.system.os, o.Binary, e.value("--config"), e.env(o.Env))
	if err != nil {
		return nil, err
	}
	before := f.doc.text()
	if err := t.client.hook.add(f, command); err != nil {
		return nil, err
	}
	if !bytes.Equal(before, f.doc.text()) {
		p.step("Set the %s hook in %s to: %s", t.client.hook.event, f.path, command)
		p.Next = strings.TrimSpace(p.Next + " " + t.client.nextHook)
	}
	return f, nil
}

func (t *target) advise(p *Plan, e *entry, o Options) {
	sites := len(e.values("--site")) + len(e.values("--read-site")) + len(o.Config.Sites) + len(o.Config.ReadSites)
	servers := len(t.receipt.Moved) + len(o.Config.Servers.Enabled())
	if sites == 0 && servers > 0 && o.Config.Browser == (config.Browser{}) {
		p.note("With servers and no site, the gateway leaves out its site tools. Add --site URL to have them.")
	}
	if t.project != "" && t.config.edited() {
		p.note("The entry in %s holds paths on this machine, so think twice before you commit it.", t.config.path)
	}
	if e.fields["disabled"] == true || e.fields["enabled"] == false || t.restricted(entryName) {
		p.note("%s's settings switch off or restrict the server toolweir.", t.client.title)
	}
	own, _ := peek(t.client.user(t.system).servers, t.client.block, entryName).(map[string]any)
	if t.project != "" && newEntry(own).value("--servers") != "" {
		p.note("In this project, this gateway takes the place of your own, and so of the servers that you wrapped there.")
	}
}

// save adds the writes of the edited files, after those of their backups and of the receipt.
func (t *target) save(p *Plan, hooks *file) error {
	var edits []write
	for _, f := range slices.Compact([]*file{t.config, cmp.Or(hooks, t.config)}) {
		if !f.edited() {
			continue
		}
		before := f.found
		if _, installed := t.receipt.Files[f.path]; installed {
			var err error
			if before, _, err = t.without(f, new(Plan)); err != nil {
				return err
			}
		}
		if err := t.backUp(p, f.path, before); err != nil {
			return err
		}
		t.receipt.Files[f.path] = written{After: digest(f.doc.text()), Before: digest(before)}
		edits = append(edits, write{f.path, f.found, f.doc.text()})
	}
	if len(edits) == 0 {
		return nil
	}
	receipt, err := t.receiptWrite()
	p.writes = slices.Concat(p.writes, []write{receipt}, edits)
	return err
}

func (t *target) backUp(p *Plan, path string, content []byte) error {
	backup := t.backupPath(path)
	old, err := readIfThere(backup)
	if content != nil && digest(content) != digest(old) {
		p.writes = append(p.writes, write{backup, old, content})
		p.step("Keep a backup in %s", backup)
	}
	return err
}

func commandLine(binary string, args []string) string {
	words := []string{shellWord(binary)}
	for _, arg := range args {
		words = append(words, shellWord(arg))
	}
	return strings.Join(words, " ")
}
