package textfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strings"

	"github.com/dovetail/dovetail/internal/fault"
)

// ExplainJSON rewords an error from decoding data for someone who wrote the file and not the Go types.
// Without the data it gives no line number.
func ExplainJSON(err error, data []byte) error {
	var syntax *json.SyntaxError
	var mismatch *json.UnmarshalTypeError
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF), errors.As(err, &syntax) && syntax.Error() == "unexpected end of JSON input":
		return errors.New("the JSON is cut off")
	case syntax != nil && strings.HasSuffix(syntax.Error(), "exceeded max depth"):
		return errors.New("the JSON is nested deeper than the limit of 10000 levels")
	case syntax != nil && data == nil:
		return fmt.Errorf("not valid JSON: %w", err)
	case syntax != nil:
		line := 1 + bytes.Count(data[:min(syntax.Offset, int64(len(data)))], []byte("\n"))
		return fmt.Errorf("line %d: not valid JSON: %w", line, err)
	case errors.As(err, &mismatch):
		return fault.Atf(mismatch.Field, "found a JSON %s where %s belongs", mismatch.Value, describe(mismatch.Type))
	}
	return err
}

func describe(t reflect.Type) string {
	switch t.Kind() {
	case reflect.Struct, reflect.Map:
		return "an object"
	case reflect.Slice:
		return "a list"
	case reflect.String:
		return "a string"
	case reflect.Bool:
		return "true or false"
	case reflect.Float64:
		return "a number"
	default:
		return "a whole number"
	}
}
