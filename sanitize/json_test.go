package sanitize

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
)

func ignore(func() string, bool, string) error { return nil }

func TestWalkJSONVisitsKeysAndStrings(t *testing.T) {
	var got []string
	err := WalkJSON([]byte(`{"a/b": [1, "x\n", {"~": "y"}], "": ""}`), func(path func() string, key bool, s string) error {
		got = append(got, fmt.Sprintf("%s %t %q", path(), key, s))
		return nil
	})
	want := []string{`/a~1b true "a/b"`, `/a~1b/1 false "x\n"`, `/a~1b/2/~0 true "~"`, `/a~1b/2/~0 false "y"`, `/ true ""`, `/ false ""`}
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestWalkJSONIsStrict(t *testing.T) {
	for _, doc := range []string{``, ` `, `[`, `[1,]`, `{} {}`, `1x`, `{"a":1,"\u0061":2}`, `"\ud800"`, "\"\xff\""} {
		if WalkJSON([]byte(doc), ignore) == nil {
			t.Errorf("%q was accepted", doc)
		}
	}
	nested := func(depth int) []byte { return []byte(strings.Repeat("[", depth) + strings.Repeat("]", depth)) }
	if err := WalkJSON(nested(MaxDepth), ignore); err != nil {
		t.Error(err)
	}
	if err := WalkJSON(nested(MaxDepth+1), ignore); !errors.Is(err, ErrTooDeep) {
		t.Errorf("got %v", err)
	}
}

func TestWalkJSONStopsAtTheVisitorsError(t *testing.T) {
	stop, visits := errors.New("stop"), 0
	err := WalkJSON([]byte(`["a","b"]`), func(func() string, bool, string) error { visits++; return stop })
	if !errors.Is(err, stop) || visits != 1 {
		t.Errorf("got %v after %d visits", err, visits)
	}
}

func TestDeeperCountsBracketsOutsideStrings(t *testing.T) {
	for doc, want := range map[string]bool{`[["\"[[[["],[]]`: false, `[["\\",[]]]`: true, `{"a":"\ud800","a":[[]]}`: true} {
		if Deeper([]byte(doc), 2) != want {
			t.Errorf("%s: want %t", doc, want)
		}
	}
}

func FuzzWalkJSON(f *testing.F) {
	f.Add(honest["json"])
	f.Add(`[{"a":"\ud800"},{"a":1,"a":2}]`)
	f.Fuzz(func(t *testing.T, doc string) {
		err := WalkJSON([]byte(doc), ignore)
		if !errors.Is(err, ErrTooDeep) && (err == nil) != jsontext.Value(doc).IsValid() {
			t.Fatalf("%q gave %v", doc, err)
		}
	})
}
