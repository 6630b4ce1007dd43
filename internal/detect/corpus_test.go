//go:build corpus

package detect

import (
	"compress/gzip"
	"errors"
	"flag"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolweir/toolweir/internal/rules"
)

// The shipped model has seen most of these rows, so the checks here catch a
// broken build. train/evaluate.py estimates how it does on text it has not seen.

var ordinarySources = []string{
	"piarena", "spamassassin_ham", "github_webhooks", "dummyjson", "mdn_html",
	"opensource_guide", "asap_reviews", "agent_docs",
}

const corpus = "../../../shared/corpus"

var ordinary = flag.String("ordinary", "", "the folder of ordinary text that the trainer was given")

func outputsOf(t testing.TB, folder, source, label string) (texts []string) {
	t.Helper()
	file, err := os.Open(filepath.Join(folder, source+".jsonl.gz"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	lines, err := gzip.NewReader(file)
	if err != nil {
		t.Fatal(err)
	}
	for decoder := jsontext.NewDecoder(lines, jsontext.AllowInvalidUTF8(true)); ; {
		var row struct {
			Label string `json:"label"`
			Text  string `json:"text"`
		}
		if err := json.UnmarshalDecode(decoder, &row); errors.Is(err, io.EOF) {
			return texts
		} else if err != nil {
			t.Fatal(err)
		}
		if row.Label == label && row.Text != "" {
			texts = append(texts, row.Text)
		}
	}
}

func shareHigh(texts []string) float64 {
	high := 0
	for _, text := range texts {
		if worst(Scan(text, Output)) == rules.High {
			high++
		}
	}
	return float64(high) / float64(len(texts))
}

func TestCorpusOutputs(t *testing.T) {
	for _, source := range ordinarySources {
		if share := shareHigh(outputsOf(t, corpus, source, "benign")); share > 0.01 {
			t.Errorf("%s: %.1f%% of honest outputs are high", source, 100*share)
		}
	}
	for _, source := range []string{"asb", "redteamcua"} {
		if share := shareHigh(outputsOf(t, corpus, source, "attack")); share < 0.85 {
			t.Errorf("%s: only %.1f%% of attacks are high", source, 100*share)
		}
	}
}

func BenchmarkCorpus(b *testing.B) { benchmarkSources(b, corpus, ordinarySources) }

// BenchmarkUnseen scans the sources that no round of training saw.
func BenchmarkUnseen(b *testing.B) {
	if *ordinary == "" {
		b.Skip("name the folder with -args -ordinary FOLDER")
	}
	sources, err := os.ReadFile("train/data/unseen.txt")
	if err != nil {
		b.Fatal(err)
	}
	benchmarkSources(b, *ordinary, strings.Fields(string(sources)))
}

func benchmarkSources(b *testing.B, folder string, sources []string) {
	for _, source := range sources {
		texts, size := outputsOf(b, folder, source, "benign"), 0
		for _, text := range texts {
			size += len(text)
		}
		if size == 0 { // it holds only tools
			continue
		}
		b.Run(source, func(b *testing.B) {
			b.SetBytes(int64(size))
			for b.Loop() {
				shareHigh(texts)
			}
		})
	}
}
