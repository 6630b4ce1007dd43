// Command teach gives the trainer the judge's opinions, from the detector's own
// arithmetic, which is several times quicker than the trainer's.
//
// It takes the path of the weights. Each input on standard input is MaxInput
// 16-bit pieces, padded with zeros; each answer is the input's logit, then one
// for each piece, as 32-bit floats. All numbers are little-endian.
package main

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"log"
	"os"
	"slices"

	"github.com/toolweir/toolweir/internal/detect/lex"
	"github.com/toolweir/toolweir/internal/detect/model"
)

// hopeless is far below any bar that a scan sets, so stopping there loses little.
const hopeless = -4.5

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: teach WEIGHTS")
	}
	weights, err := os.ReadFile(os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	m, err := model.Load(string(weights))
	if err != nil {
		log.Fatal(err)
	}
	out := bufio.NewWriter(os.Stdout)
	err = teach(&m.Judge, bufio.NewReader(os.Stdin), out)
	if err := errors.Join(err, out.Flush()); err != nil {
		log.Fatal(err)
	}
}

func teach(judge *model.Judge, in io.Reader, out io.Writer) error {
	for {
		padded := make([]lex.ID, model.MaxInput)
		if err := binary.Read(in, binary.LittleEndian, padded); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		input := slices.DeleteFunc(padded, func(id lex.ID) bool { return id == lex.None })
		logits := make([]float32, 1+model.MaxInput)
		logits[0] = judge.Logit(input, hopeless, logits[1:])
		if err := binary.Write(out, binary.LittleEndian, logits); err != nil {
			return err
		}
	}
}
