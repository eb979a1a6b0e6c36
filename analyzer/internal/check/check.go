// Package check judges model output that is given directly, with no trace around it, for the check command.
//
// Run reads one JSON object a line, passes it to the layer that it names, and
// writes the verdict and any repaired value as one line. layers.go has each
// layer's input format and the call of its package under layers/.
package check

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/spanmend/spanmend/internal/judge"
	"github.com/spanmend/spanmend/internal/judge/digest"
	"github.com/spanmend/spanmend/internal/judge/passes"
	"github.com/spanmend/spanmend/layers"
	"github.com/spanmend/spanmend/layers/approval"
	"github.com/spanmend/spanmend/layers/retrieval"
)

const (
	reasonBadInput = "bad-input"

	// limitLine is the most bytes of one line.
	limitLine = 64 << 20
)

// An answer is one line of output.
type answer struct {
	ID        json.RawMessage `json:"id"`
	Verdict   layers.Verdict  `json:"verdict"`
	Kind      layers.Kind     `json:"kind,omitempty"`
	Operators []string        `json:"operators"`
	Reason    *string         `json:"reason"`
	Value     any             `json:"value"`
	Skipped   []string        `json:"skipped,omitempty"`
	Evidence  map[string]any  `json:"evidence,omitempty"`
	Error     string          `json:"error,omitempty"`
}

// A checker holds the settings, and the layers that compile theirs.
type checker struct {
	config    judge.Config
	retrieval *retrieval.Checker
	approval  *approval.Checker
}

// checks has, for each layer, the function that reads a line and returns the result and the value.
var checks = map[digest.Layer]func(*checker, []byte) (layers.Result, any, error){
	passes.Tool:      decodeThen((*checker).checkTool),
	passes.Output:    decodeThen((*checker).checkOutput),
	passes.Retrieval: decodeThen((*checker).checkRetrieval),
	passes.Memory:    decodeThen((*checker).checkMemory),
	passes.Plan:      decodeThen((*checker).checkPlan),
	passes.Code:      decodeThen((*checker).checkCode),
	passes.Context:   decodeThen((*checker).checkContext),
	passes.Approval:  decodeThen((*checker).checkApproval),
}

// decodeThen returns a function that decodes a line into a layer's input type and then checks it.
func decodeThen[T any](check func(*checker, *T) (layers.Result, any, error)) func(*checker, []byte) (layers.Result, any, error) {
	return func(c *checker, line []byte) (layers.Result, any, error) {
		var input T
		if err := decode(line, &input); err != nil {
			return layers.Result{}, nil, err
		}
		return check(c, &input)
	}
}

// Run answers each line that is not blank. A line that cannot be judged gets an
// unchecked answer that says why, so the error is only one of reading or writing.
func Run(ctx context.Context, in io.Reader, out io.Writer, config judge.Config) error {
	c := &checker{config, retrieval.New(config.Retrieval.Settings), approval.New(config.Approval.Settings)}
	reader, encoder := bufio.NewReader(in), json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	if start, _ := reader.Peek(2); string(start) == "\xff\xfe" || string(start) == "\xfe\xff" {
		return errors.New("the input is UTF-16; save it as UTF-8")
	}
	for number := 1; ctx.Err() == nil; number++ {
		line, err := readLine(reader)
		if err != nil && !errors.Is(err, io.EOF) {
			return fmt.Errorf("line %d: %w", number, err)
		}
		if len(line) > limitLine || len(trim(line)) > 0 {
			if err := encoder.Encode(c.answer(line, number)); err != nil {
				return err
			}
		}
		if err != nil {
			return nil
		}
	}
	return ctx.Err()
}

// readLine returns the next line, of which it keeps little more than limitLine bytes.
func readLine(reader *bufio.Reader) (line []byte, err error) {
	for {
		piece, err := reader.ReadSlice('\n')
		if len(line) <= limitLine {
			line = append(line, piece...)
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			return line, err
		}
	}
}

func trim(line []byte) []byte { return bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\ufeff"))) }

func (c *checker) answer(line []byte, number int) answer {
	id, result, value, err := c.judge(line)
	a := answer{ID: id, Operators: []string{}}
	if err != nil {
		result, a.Error = layers.Result{Verdict: layers.Unchecked, Reason: reasonBadInput}, fmt.Sprintf("line %d: %v", number, err)
	}
	a.Verdict, a.Kind, a.Operators, a.Skipped = result.Verdict, result.Kind, append(a.Operators, result.Operators...), result.Skipped
	if result.Reason != "" {
		a.Reason = &result.Reason
	}
	if result.Verdict == layers.OK || result.Verdict == layers.Repaired {
		a.Value = value
	}
	a.Evidence = map[string]any{}
	for _, fact := range result.Evidence {
		switch {
		case fact.List != nil:
			a.Evidence[fact.Name] = fact.List
		case fact.Text != "":
			a.Evidence[fact.Name] = fact.Text
		default:
			a.Evidence[fact.Name] = fact.Count
		}
	}
	return a
}

func (c *checker) judge(line []byte) (id json.RawMessage, result layers.Result, value any, err error) {
	var head struct {
		ID    json.RawMessage
		Layer digest.Layer
	}
	switch {
	case len(line) > limitLine:
		return nil, result, nil, fmt.Errorf("it is longer than %d MiB", limitLine>>20)
	case !utf8.Valid(line):
		return nil, result, nil, errors.New("it is not UTF-8")
	}
	line = trim(line)
	if err := decode(line, &head); err != nil {
		return head.ID, result, nil, err
	}
	check := checks[head.Layer]
	if check == nil {
		names := strings.Trim(fmt.Sprint(slices.Sorted(maps.Keys(checks))), "[]")
		return head.ID, result, nil, fmt.Errorf("layer is %q; give one of: %s", head.Layer, names)
	}
	result, value, err = check(c, line)
	return head.ID, result, value, err
}

// decode reads a JSON object, and words its errors for someone who does not know Go.
func decode(line []byte, into any) error {
	err := json.Unmarshal(line, into)
	wrongType, isType := errors.AsType[*json.UnmarshalTypeError](err)
	switch {
	case err == nil:
		return nil
	case !isType:
		return fmt.Errorf("not JSON (%w); put one whole object on each line", err)
	case wrongType.Field == "":
		return fmt.Errorf("it is a JSON %s; put one object on each line", wrongType.Value)
	}
	return fmt.Errorf("%s cannot be the %s that it is", strings.ToLower(wrongType.Field), wrongType.Value)
}
