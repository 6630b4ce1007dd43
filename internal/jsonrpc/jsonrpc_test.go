package jsonrpc

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
)

func TestParseKeepsTheBytes(t *testing.T) {
	for _, text := range []string{
		`{"jsonrpc":"2.0","id":1234567890123456789,"method":"tools/call","params":{"b": 1.50,"a":"\ud800"}}`,
		`{"jsonrpc":"2.0","method":"notifications/initialized"}`,
		`{"jsonrpc":"2.0","id":"a","result":{"k":1,"k":2}}`,
		`{"jsonrpc":"2.0","id":null,"error":{"code":-1,"message":"no","data":[1]}}`,
	} {
		m, err := Parse([]byte(text))
		if got := string(m.Append(nil)); err != nil || got != text {
			t.Errorf("%s\ncame back as\n%s (%v)", text, got, err)
		}
	}
}

func TestParseRefusesAndTellsTheID(t *testing.T) {
	for _, c := range []struct {
		text, id string
		code     int
	}{
		{`hello`, ``, CodeParse},
		{`{"jsonrpc":"2.0","id":7,"method":"x","params":{`, `7`, CodeParse},
		{`{"jsonrpc":"2.0","id":7,"method":"x"} {}`, `7`, CodeParse},
		{`{"jsonrpc":"2.0","result":` + strings.Repeat("[", 20000) + strings.Repeat("]", 20000) + `,"id":"z"}`, `"z"`, CodeParse},
		{`42`, ``, CodeInvalidRequest},
		{`{"id":1,"method":"x"}`, `1`, CodeInvalidRequest},
		{`{"jsonrpc":"2.0","id":{},"method":"x"}`, ``, CodeInvalidRequest},
		{`{"jsonrpc":"2.0","id":null,"method":"x"}`, ``, CodeInvalidRequest},
		{`{"jsonrpc":"2.0","id":1,"method":5}`, `1`, CodeInvalidRequest},
		{`{"jsonrpc":"2.0","id":1,"method":"a","m\u0065thod":"b"}`, `1`, CodeInvalidRequest},
		{`{"jsonrpc":"2.0","id":1,"method":"a","result":{}}`, `1`, CodeInvalidRequest},
		{`{"jsonrpc":"2.0","id":1,"error":"no"}`, `1`, CodeInvalidRequest},
		{`{"jsonrpc":"2.0","id":1}`, `1`, CodeInvalidRequest},
	} {
		m, err := Parse([]byte(c.text))
		if err == nil || err.Code != c.code || string(m.ID) != c.id {
			t.Errorf("%.70s: id %s, error %+v; want id %s, code %d", c.text, m.ID, err, c.id, c.code)
		}
	}
}

func TestMembersRefusesNestedDuplicates(t *testing.T) {
	err := Members([]byte(`{"a":{"k":1,"k":2}}`), func(_, _ []byte) error { return nil })
	if !errors.Is(err, jsontext.ErrDuplicateName) {
		t.Fatalf("got %v", err)
	}
}

func TestReaderSkipsWhatIsTooLarge(t *testing.T) {
	const limit = 1 << 20
	exact := strings.Repeat("x", limit)
	large := `{"result":{"id":1,"text":"\",\"id\":2,` + exact + `"},"id":3}`
	r := NewReader(strings.NewReader("\ufeffone\r\n\n  \n"+large+"\n"+exact+"\r\n"+exact+"x\nlast"), limit)
	for _, want := range []string{"one", "skipped 3", exact, "skipped ", "last"} {
		line, err := r.Next()
		if skipped := (*TooLarge)(nil); errors.As(err, &skipped) {
			line = append([]byte("skipped "), skipped.Message.ID...)
		}
		if string(line) != want {
			t.Fatalf("got %.20q (%v), want %.20q", line, err, want)
		}
	}
	if _, err := r.Next(); !errors.Is(err, io.EOF) {
		t.Fatalf("got %v at the end", err)
	}
}

func TestReaderSkipsWhatIsUnwanted(t *testing.T) {
	// Its period is odd, so pieces end at each place within the escapes.
	long := `{"result":{"text":"` + strings.Repeat(`\\\"}},\\`, 300_000) + `"},"id":3}`
	r := NewReader(strings.NewReader(long+"\n"+long), 16<<20)
	r.Unwanted = func(_ [][]byte, size int) bool { return size == 2<<20 }
	_, err := r.Next()
	if e, ok := errors.AsType[*TooLarge](err); !ok || string(e.Message.ID) != "3" || e.Size != len(long) || e.Limit != 0 {
		t.Fatalf("got %#v", err)
	}
	r.Unwanted = func([][]byte, int) bool { return false }
	if line, err := r.Next(); string(line) != long {
		t.Fatalf("got %d bytes, and %v", len(line), err)
	}
}

func TestWriterKeepsAMessageOnOneLine(t *testing.T) {
	var out bytes.Buffer
	if err := NewWriter(&out).Write(Message{Method: "m", Params: []byte("{\r\n\"a\":\"\\n\"}")}); err != nil {
		t.Fatal(err)
	}
	if want := `{"jsonrpc":"2.0","method":"m","params":{  "a":"\n"}}` + "\n"; out.String() != want {
		t.Fatalf("got %q", out.String())
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(`{"jsonrpc":"2.0","id":1,"method":"m","params":{"a":[1,"\""]}}`))
	f.Add([]byte(`[{"jsonrpc":"2.0","id":"x","error":{"code":1,"message":"m"}}]`))
	f.Fuzz(func(t *testing.T, data []byte) {
		Batch(data)
		m, err := Parse(data)
		if err != nil {
			m = Message{ID: m.ID, Error: err}
		}
		line := m.Append(nil)
		again, err := Parse(line)
		if err != nil || !bytes.Equal(again.ID, m.ID) || bytes.ContainsAny(line, "\r\n") {
			t.Fatalf("%q gave %q: %v", data, line, err)
		}
	})
}
