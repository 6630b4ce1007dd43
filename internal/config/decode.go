package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tailscale/hujson"
	"go.yaml.in/yaml/v3"
)

const (
	maxFaults = 20
	// maxSteps stops aliases that expand exponentially, or without end.
	maxSteps = 200_000
)

// decoder fills structs from YAML nodes. The YAML library's own decoder cannot
// name the nearest key, or the line of a value that fails validation.
type decoder struct {
	name, dir string
	faults    []error
	steps     int
}

func (d *decoder) document(text []byte, into any) error {
	var doc, extra yaml.Node
	in := yaml.NewDecoder(bytes.NewReader(jsonAsYAML(text)))
	err := in.Decode(&doc)
	for err == nil {
		if err = in.Decode(&extra); err == nil && !isNull(extra.Content[0]) {
			d.fail(&extra, "", errors.New("the file holds a second YAML document"))
		}
	}
	if !errors.Is(err, io.EOF) {
		return fmt.Errorf("%s: %s", d.name, strings.TrimPrefix(err.Error(), "yaml: "))
	}
	if len(doc.Content) > 0 {
		d.value(doc.Content[0], reflect.ValueOf(into).Elem(), "", field{})
	}
	if d.steps > maxSteps {
		return fmt.Errorf("%s: the file expands to more than %d values", d.name, maxSteps)
	}
	return errors.Join(d.faults...)
}

// jsonAsYAML rewrites what the YAML library would refuse or misread in JSON:
// comments, tabs and surrogate pairs. Every line stays where it is.
func jsonAsYAML(text []byte) []byte {
	standard, err := hujson.Standardize(append(bytes.Clone(text), '\n'))
	if err != nil {
		return text
	}
	text = bytes.ReplaceAll(standard, []byte("\t"), []byte(" "))
	var out []byte
	in, done := jsontext.NewDecoder(bytes.NewReader(text), jsontext.AllowDuplicateNames(true)), 0
	for {
		token, err := in.ReadToken()
		if err != nil {
			return append(out, text[done:]...)
		}
		if token.Kind() == '"' {
			start := done + bytes.IndexByte(text[done:], '"')
			out = strconv.AppendQuote(append(out, text[done:start]...), token.String())
			done = int(in.InputOffset())
		}
	}
}

func (d *decoder) fail(n *yaml.Node, path string, err error) {
	if path != "" {
		err = fmt.Errorf("%s: %w", path, err)
	}
	if len(d.faults) < maxFaults {
		d.faults = append(d.faults, fmt.Errorf("%s: line %d: %w", d.name, n.Line, err))
	}
}

func isNull(n *yaml.Node) bool { return n.ShortTag() == "!!null" }

func followAlias(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

// value reads n into v. A null leaves the default.
func (d *decoder) value(n *yaml.Node, v reflect.Value, path string, f field) {
	n = followAlias(n)
	if d.steps++; d.steps > maxSteps || isNull(n) || v.Kind() == reflect.Interface {
		return
	}
	before := len(d.faults)
	switch v.Kind() {
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		d.value(n, v.Elem(), path, f)
	case reflect.Struct:
		d.block(n, v, path)
	case reflect.Map:
		d.table(n, v, path, f)
	case reflect.Slice:
		d.list(n, v, path, f)
	default:
		if err := d.scalar(n, v, f); err != nil {
			d.fail(n, path, err)
		}
	}
	if checked, ok := v.Addr().Interface().(validator); ok && len(d.faults) == before {
		if err := checked.validate(); err != nil {
			d.fail(n, path, err)
		}
	}
}

func (d *decoder) block(n *yaml.Node, v reflect.Value, path string) {
	if short, ok := v.Interface().(shorthand); ok && n.Kind == yaml.ScalarNode {
		key := &yaml.Node{Kind: yaml.ScalarNode, Value: short.shorthandKey()}
		n = &yaml.Node{Kind: yaml.MappingNode, Line: n.Line, Content: []*yaml.Node{key, n}}
	}
	fields, before := fieldsOf(v.Type()), len(d.faults)
	keys := make([]string, len(fields))
	for i, f := range fields {
		keys[i] = f.key
	}
	for _, p := range d.pairs(n, path) {
		key := p.key.Value
		if i := slices.Index(keys, key); i >= 0 {
			d.value(p.value, v.Field(fields[i].index), strings.TrimPrefix(path+"."+key, "."), fields[i])
		} else {
			d.fail(p.key, path, fmt.Errorf("unknown key %q; the nearest valid key is %q", key, nearest(key, keys)))
		}
	}
	if len(d.faults) > before {
		return
	}
	for _, f := range fields {
		if f.required && v.Field(f.index).IsZero() {
			d.fail(n, path, fmt.Errorf("%q is required", f.key))
		}
	}
}

func (d *decoder) table(n *yaml.Node, v reflect.Value, path string, f field) {
	v.Set(reflect.MakeMap(v.Type()))
	for _, p := range d.pairs(n, path) {
		item := reflect.New(v.Type().Elem()).Elem()
		d.item(p.value, item, path+"."+p.key.Value, f)
		v.SetMapIndex(reflect.ValueOf(p.key.Value), item)
	}
}

func (d *decoder) list(n *yaml.Node, v reflect.Value, path string, f field) {
	if n.Kind != yaml.SequenceNode {
		d.fail(n, path, errors.New("expected a list, such as [a, b]"))
		return
	}
	v.Set(reflect.MakeSlice(v.Type(), len(n.Content), len(n.Content)))
	for i, item := range n.Content {
		d.item(item, v.Index(i), fmt.Sprintf("%s[%d]", path, i), f)
	}
}

// item reads a member of a list or table, which has no default to fall back on.
func (d *decoder) item(n *yaml.Node, v reflect.Value, path string, f field) {
	if isNull(n) {
		d.fail(n, path, errors.New("the value is missing"))
	}
	d.value(n, v, path, f)
}

type pair struct{ key, value *yaml.Node }

// pairs gives a mapping's members, with those that "<<" merges in.
func (d *decoder) pairs(n *yaml.Node, path string) (pairs []pair) {
	if n.Kind != yaml.MappingNode {
		d.fail(n, path, errors.New("expected keys and values, such as {key: value}"))
		return nil
	}
	lines := map[string]int{}
	var bases []*yaml.Node
	for member := range slices.Chunk(n.Content, 2) {
		key, value := followAlias(member[0]), followAlias(member[1])
		switch line, repeated := lines[key.Value]; {
		case key.Kind != yaml.ScalarNode:
			d.fail(key, path, errors.New("a key must be plain text"))
		case repeated:
			d.fail(key, path, fmt.Errorf("the key %q is already on line %d", key.Value, line))
		case key.ShortTag() != "!!merge":
			pairs = append(pairs, pair{key, value})
		case value.Kind == yaml.SequenceNode:
			bases = value.Content
		default:
			bases = member[1:]
		}
		lines[key.Value] = key.Line
	}
	for _, base := range bases {
		if d.steps += 1 + len(followAlias(base).Content); d.steps > maxSteps {
			return nil
		}
		for _, p := range d.pairs(followAlias(base), path) {
			if _, overridden := lines[p.key.Value]; !overridden {
				pairs, lines[p.key.Value] = append(pairs, p), p.key.Line
			}
		}
	}
	return pairs
}

func (d *decoder) scalar(n *yaml.Node, v reflect.Value, f field) error {
	switch {
	case n.Kind != yaml.ScalarNode:
		return errors.New("expected a single value")
	case v.Type() == reflect.TypeFor[time.Duration]():
		duration, err := ParseDuration(n.Value)
		v.SetInt(int64(duration))
		return err
	case v.Kind() == reflect.String:
		text, err := d.text(n.Value, f)
		v.SetString(text)
		return err
	case v.CanInt():
		number, err := strconv.ParseUint(strings.ReplaceAll(n.Value, "_", ""), 10, 31)
		if v.SetInt(int64(number)); err != nil {
			return fmt.Errorf("%q is not a whole number from 0 to 2147483647, in digits alone", n.Value)
		}
		return nil
	}
	err := n.Decode(v.Addr().Interface())
	switch {
	case v.Kind() == reflect.Bool && err != nil:
		return fmt.Errorf("%q is not true or false", n.Value)
	case v.CanFloat() && (err != nil || !(v.Float() >= 0)):
		return fmt.Errorf("%q is not a number of 0 or more", n.Value)
	}
	return err
}

func (d *decoder) text(s string, f field) (_ string, err error) {
	if f.expand {
		if s, err = expand(s); err != nil {
			return "", err
		}
	}
	if f.path {
		s = resolvePath(d.dir, s)
	}
	return s, f.allows(s)
}

// ParseDuration reads Go's durations, and whole days.
func ParseDuration(s string) (time.Duration, error) {
	if number, ok := strings.CutSuffix(s, "d"); ok {
		if days, err := strconv.ParseUint(number, 10, 16); err == nil {
			return time.Duration(days) * 24 * time.Hour, nil
		}
	}
	duration, err := time.ParseDuration(s)
	if err != nil || duration < 0 {
		return 0, fmt.Errorf("%q is not a duration, such as 500ms, 30s, 5m, 12h or 90d", s)
	}
	return duration, nil
}
