package install

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"

	"github.com/toolweir/toolweir/internal/textfile"
)

// A document is a config whose edits leave every other byte as it was. A path
// is the keys that lead to a value.
type document interface {
	// get decodes a value, and gives nil if there is none.
	get(path ...string) (any, error)
	// put adds or replaces a value, with whatever must hold it.
	put(value any, path ...string) error
	// cut removes a value, and gives its text for paste.
	cut(path ...string) (string, error)
	paste(text string, path ...string) error
	text() []byte
}

// file is a config as it was found, and the document that is edited from it.
type file struct {
	path string
	// found is nil if there was no such file.
	found []byte
	doc   document
	// unedited is the document's text before any edit.
	unedited []byte
}

func openFile(path string) (*file, error) {
	found, err := readIfThere(path)
	if err != nil {
		return nil, err
	}
	return parseFile(path, found)
}

func parseFile(path string, found []byte) (*file, error) {
	f := &file{path: path, found: found}
	var err error
	if text := textfile.Decode(found); filepath.Ext(path) == ".toml" {
		f.doc, err = parseTOML(text)
	} else {
		f.doc, err = parseJSON(text)
	}
	if err != nil {
		return nil, f.fault(err)
	}
	f.unedited = f.doc.text()
	return f, nil
}

func (f *file) fault(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", f.path, err)
}

func (f *file) edited() bool { return !bytes.Equal(f.unedited, f.doc.text()) }

// table gives the object at path, which may be absent.
func (f *file) table(path ...string) (map[string]any, error) {
	value, err := f.doc.get(path...)
	table, ok := value.(map[string]any)
	if value != nil && !ok {
		err = fmt.Errorf("%q is not an object", path[len(path)-1])
	}
	return table, f.fault(err)
}

// set puts a value only if it differs, since the user may have laid it out by hand.
func (f *file) set(value any, path ...string) error {
	if old, err := f.doc.get(path...); err != nil || reflect.DeepEqual(old, value) {
		return f.fault(err)
	}
	return f.fault(f.doc.put(value, path...))
}

// lineEnding gives the ending that a text uses.
func lineEnding(text []byte) string {
	if line, _, _ := bytes.Cut(text, []byte("\n")); bytes.HasSuffix(line, []byte("\r")) {
		return "\r\n"
	}
	return "\n"
}

func readIfThere(path string) ([]byte, error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return data, err
}

// write takes a file from one content to another. nil stands for no file.
type write struct {
	path     string
	from, to []byte
}

// check refuses a write that would undo somebody else's, or get round a file's mode.
func (w write) check() error {
	now, err := readIfThere(w.path)
	if err == nil && !bytes.Equal(now, w.from) {
		return fmt.Errorf("%s changed while it was being edited: close the client, and run this again", w.path)
	}
	if info, err := os.Stat(w.path); err == nil && info.Mode()&0o200 == 0 {
		return fmt.Errorf("%s is read-only", w.path)
	}
	if _, err := os.Lstat(w.path); err == nil && now == nil {
		return fmt.Errorf("%s is a link to a file that does not exist", w.path)
	}
	return err
}

// apply replaces the file in one step. It writes through a link, and keeps the mode.
func (w write) apply() error {
	if w.to == nil {
		return os.Remove(w.path)
	}
	path, mode := w.path, fs.FileMode(0o600)
	if info, err := os.Stat(path); err == nil {
		mode = info.Mode().Perm()
		if path, err = filepath.EvalSymlinks(path); err != nil {
			return err
		}
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	if err := textfile.Replace(path, w.to, mode); err != nil {
		return fmt.Errorf("replace %s: %w", path, err)
	}
	return nil
}
