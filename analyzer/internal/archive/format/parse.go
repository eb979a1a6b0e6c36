package format

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"strconv"

	"github.com/spanmend/spanmend/internal/span"
)

// ParseInteger reads a whole number from least to most. It also takes one that has been through a float, as in 3.0 or 1.7e+18.
func ParseInteger(text []byte, least, most int64) (int64, error) {
	n, ok := plainDigits(text)
	if !ok {
		n, ok = wholeNumber(string(text))
	}
	if !ok || n < least || n > most {
		return 0, fmt.Errorf("%.40q is not a whole number that fits its field", text)
	}
	return n, nil
}

// plainDigits is a short cut for the usual number, such as a time in nanoseconds.
func plainDigits(text []byte) (int64, bool) {
	var n uint64
	for _, c := range text {
		if c -= '0'; c > 9 {
			return 0, false
		}
		n = 10*n + uint64(c)
	}
	return int64(n), len(text) > 0 && len(text) <= len("9223372036854775807") && n <= math.MaxInt64
}

func wholeNumber(text string) (int64, bool) {
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		return n, true
	}
	f, err := strconv.ParseFloat(text, 64)
	return int64(f), err == nil && f == math.Trunc(f) && math.Abs(f) < 1<<63
}

// ParseDouble reads a number, NaN or an infinity.
func ParseDouble(text []byte) (float64, error) {
	f, err := strconv.ParseFloat(string(text), 64)
	if err != nil {
		return 0, fmt.Errorf("%.40q is not a number", text)
	}
	return f, nil
}

// ParseBytes reads base64 in either alphabet, padded or not, as protobuf's JSON mapping does.
func ParseBytes(text []byte) ([]byte, error) {
	encoding := base64.RawStdEncoding
	if bytes.ContainsAny(text, "-_") {
		encoding = base64.RawURLEncoding
	}
	raw, err := encoding.AppendDecode(nil, bytes.TrimRight(text, "="))
	if err != nil {
		return nil, errors.New("a bytes value is not base64")
	}
	return raw, nil
}

// ParseID fills a trace id or a span id from hex, as OTLP has it, or from padded base64, as protobuf's JSON mapping has it.
func ParseID(id, text []byte) error {
	clear(id)
	switch len(text) {
	case 0, hex.EncodedLen(len(id)), hex.EncodedLen(len(span.ID{})): // Grafana drops the upper half of a trace id if it is zero.
		if _, err := hex.Decode(id[len(id)-hex.DecodedLen(len(text)):], text); err == nil {
			return nil
		}
	case base64.StdEncoding.EncodedLen(len(id)):
		if raw, err := ParseBytes(text); err == nil && len(raw) == len(id) {
			copy(id, raw)
			return nil
		}
	}
	return fmt.Errorf("%.40q is not an id of %d bytes in hex or base64", text, len(id))
}
