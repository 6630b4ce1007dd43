package main

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"
)

func TestNoticesCoverWhatIsLinkedIn(t *testing.T) {
	path := filepath.Join(t.TempDir(), "bin", "NOTICES")
	t.Chdir("../..")
	if err := write(path); err != nil {
		t.Fatal(err)
	}
	text, _ := os.ReadFile(path)
	for pattern, want := range map[string]bool{
		`\ngolang.org/x/sys v\S+: LICENSE\n=+\n\nCopyright \d+ The Go Authors`: true,
		`\ngithub.com/spf13/cobra v\S+: LICENSE`:                               true,
		`\ngithub.com/inconshreveable/mousetrap v`:                             true,  // on Windows alone
		`\ngithub.com/creack/pty v`:                                            false, // in tests alone
		`paraphrase-multilingual-MiniLM`:                                       true,
	} {
		if regexp.MustCompile(pattern).Match(text) != want {
			t.Errorf("%q: want a match: %v", pattern, want)
		}
	}
}

func TestAModuleWithoutALicenceStopsTheRelease(t *testing.T) {
	if files, err := (work{t.TempDir(), map[string]bool{".": true}}).licences(); err == nil {
		t.Errorf("got %v", files)
	}
}
