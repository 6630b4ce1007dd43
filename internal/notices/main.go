// Command notices writes the third-party notices that go with a built toolweir:
// the licences of every module that is linked in on any released
// system, and the credits of the detector's model. Run it at the module's root.
//
//	go run ./internal/notices bin/THIRD_PARTY_NOTICES.txt
package main

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

const (
	modelCard    = "internal/detect/model/CARD.md"
	ordinaryText = "internal/detect/model/ORDINARY.md"
)

const preface = `toolweir is licensed under Apache-2.0: see LICENSE. It is built with the works below.

Go's runtime and standard library have the same licence as golang.org/x/sys.
The module github.com/pkoukk/tiktoken-go-loader holds vocabularies of OpenAI's
tiktoken (MIT), and golang.org/x/net holds the Public Suffix List
(MPL-2.0, https://publicsuffix.org/list/).
`

func main() {
	if len(os.Args) != 2 {
		fmt.Fprintln(os.Stderr, "usage: notices FILE")
		os.Exit(2)
	}
	if err := write(os.Args[1]); err != nil {
		fmt.Fprintln(os.Stderr, "notices:", err)
		os.Exit(1)
	}
}

func write(path string) error {
	out := bytes.NewBufferString(preface)
	section := func(title, text string) {
		fmt.Fprintf(out, "\n%s\n%s\n%[1]s\n\n%[3]s\n", strings.Repeat("=", 80), title, strings.TrimSpace(text))
	}
	credits, err := modelCredits()
	if err != nil {
		return err
	}
	section("The detector's model", credits)
	works, err := linked()
	if err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(works)) {
		files, err := works[name].licences()
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		for _, file := range files {
			text, err := os.ReadFile(filepath.Join(works[name].root, file))
			if err != nil {
				return err
			}
			section(name+": "+filepath.ToSlash(file), string(text))
		}
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, out.Bytes(), 0o644)
}

// modelCredits gives the card's sections on the base model and the data, and the list that it links to.
func modelCredits() (string, error) {
	card, err := os.ReadFile(modelCard)
	if err != nil {
		return "", err
	}
	credits := regexp.MustCompile(`(?s)\n(## Base model\b.*?)\n## Training\b`).FindSubmatch(card)
	if credits == nil {
		return "", fmt.Errorf(`%s needs a section "Base model", and later one "Training"`, modelCard)
	}
	sources, err := os.ReadFile(ordinaryText)
	return string(credits[1]) + "\n" + string(sources), err
}

// work is a module.
type work struct {
	root string
	// folders holds its linked packages and the folders above them, relative to root.
	folders map[string]bool
}

// linked gives the works in the binary, by name and version.
func linked() (map[string]work, error) {
	const format = `{{if and .Module (not .Module.Main)}}{{.Module.Path}} {{.Module.Version}}{{"\t"}}{{.Module.Dir}}{{"\t"}}{{.Dir}}{{"\n"}}{{end}}`
	works := map[string]work{}
	for _, system := range []string{"linux", "darwin", "windows"} {
		for _, arch := range []string{"amd64", "arm64"} {
			list := exec.Command("go", "list", "-deps", "-f", format, "./cmd/toolweir")
			list.Env, list.Stderr = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+system, "GOARCH="+arch), os.Stderr
			listed, err := list.Output()
			if err != nil {
				return nil, fmt.Errorf("go list: %w", err)
			}
			for line := range strings.Lines(string(listed)) {
				fields := strings.Split(strings.TrimRight(line, "\r\n"), "\t")
				name, root := fields[0], fields[1]
				if _, known := works[name]; !known {
					works[name] = work{root, map[string]bool{".": true}}
				}
				for dir := fields[2]; len(dir) > len(root); dir = filepath.Dir(dir) {
					works[name].folders[dir[len(root)+1:]] = true
				}
			}
		}
	}
	return works, nil
}

// licences gives the work's licence and notice files. To have none is an error.
func (w work) licences() (files []string, _ error) {
	legal := regexp.MustCompile(`(?i)licen[cs]e|^(copying|copyright|notice|patents)`)
	for _, folder := range slices.Sorted(maps.Keys(w.folders)) {
		entries, err := os.ReadDir(filepath.Join(w.root, folder))
		if err != nil {
			return nil, err
		}
		for _, e := range entries {
			if !e.IsDir() && filepath.Ext(e.Name()) != ".go" && legal.MatchString(e.Name()) {
				files = append(files, filepath.Join(folder, e.Name()))
			}
		}
	}
	if len(files) == 0 {
		return nil, fmt.Errorf("%s holds no licence", w.root)
	}
	return files, nil
}
