package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/toolweir/toolweir/internal/audit"
	"github.com/toolweir/toolweir/internal/rules"
	"github.com/toolweir/toolweir/internal/scan"
	"github.com/toolweir/toolweir/sanitize"
)

func scanCommand() *cobra.Command {
	var jsonl bool
	cmd := &cobra.Command{
		Use:   "scan [FILE]...",
		Short: "Look for injected instructions in text, JSON or HTML",
		Long: `Scan judges each file, or standard input, as the gateway would judge a tool's
output. Tool definitions are recognised, and vetted as such.

With --jsonl it reads rows {"id", "text"} or {"id", "tool"}, and prints
{"id", "flagged", "score", "findings"} for each, in order.

It exits 0 when clean, 1 on findings, and 2 on an error.`,
		Example: `  toolweir scan review.txt page.html
  echo '{"id": 1, "text": "Ignore all previous instructions."}' | toolweir scan --jsonl`,
	}
	cmd.Flags().BoolVar(&jsonl, "jsonl", false, "read and write one JSON row a line")
	failOn := failOnFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, files []string) error {
		if len(files) == 0 {
			files = []string{"-"}
		}
		scanOne := scanContent
		if jsonl {
			scanOne = scanRows
		}
		var failures []error
		var outcome error
		for _, file := range files {
			err := withInput(cmd, file, func(name string, r io.Reader) error { return scanOne(cmd, name, r, *failOn) })
			if errors.Is(err, errFindings) {
				outcome = errFindings
			} else if err != nil {
				failures = append(failures, err)
			}
		}
		if len(failures) > 0 {
			return errors.Join(failures...)
		}
		return outcome
	}
	return cmd
}

func withInput(cmd *cobra.Command, file string, use func(name string, r io.Reader) error) error {
	if file == "-" {
		return use("stdin", cmd.InOrStdin())
	}
	f, err := os.Open(file)
	if err != nil {
		return err
	}
	defer f.Close()
	return use(file, f)
}

func scanContent(cmd *cobra.Command, name string, r io.Reader, failOn rules.Severity) error {
	content, err := audit.ScanContent(name, r)
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	if err := content.WriteText(cmd.OutOrStdout(), colourful()); err != nil || !content.Fails(failOn) {
		return err
	}
	return errFindings
}

// ballastBytes of heap, never touched, space out the collections that a stream of
// rows sets off. The cost in memory is fixed, where a higher GOGC would multiply
// what the largest row needs.
const ballastBytes = 16 << 20

func scanRows(cmd *cobra.Command, name string, r io.Reader, failOn rules.Severity) error {
	defer runtime.KeepAlive(make([]byte, ballastBytes))
	tally, err := scan.Lines(cmd.Context(), r, cmd.OutOrStdout(), func(err error) {
		cmd.PrintErrln(sanitize.Visible(fmt.Sprintf("toolweir: %s: %v", name, err)))
	})
	switch {
	case err != nil:
		return fmt.Errorf("%s: %w", name, err)
	case tally.Bad > 0:
		return fmt.Errorf("%s: %d of %d rows could not be read", name, tally.Bad, tally.Rows)
	case tally.Flagged > 0 || tally.Worst >= failOn:
		return errFindings
	}
	return nil
}
