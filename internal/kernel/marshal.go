package kernel

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"reflect"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"
)

// Marshal gives data as it is recorded: compact JSON, in which a number that JSON lacks is
// the string "NaN", "Infinity" or "-Infinity".
func Marshal(data any) ([]byte, error) {
	encoded, err := marshalExactly(data)
	refusal, isRefused := errors.AsType[*json.UnsupportedValueError](err)
	if !isRefused || !refusal.Value.CanFloat() {
		return encoded, err
	}
	return guarded(func() ([]byte, error) {
		numbers := jsonv2.WithMarshalers(jsonv2.MarshalToFunc(nameNumber))
		return jsonv2.Marshal(data, jsonv1.DefaultOptionsV1(), jsontext.EscapeForHTML(false), numbers)
	})
}

// nameNumber is given a pointer to each value. ErrUnsupported leaves one to the library.
func nameNumber(out *jsontext.Encoder, pointer any) error {
	value := reflect.Indirect(reflect.ValueOf(pointer))
	switch {
	case !value.CanFloat():
		return errors.ErrUnsupported
	case math.IsNaN(value.Float()):
		return out.WriteToken(jsontext.String("NaN"))
	case math.IsInf(value.Float(), +1):
		return out.WriteToken(jsontext.String("Infinity"))
	case math.IsInf(value.Float(), -1):
		return out.WriteToken(jsontext.String("-Infinity"))
	default:
		return errors.ErrUnsupported
	}
}

// marshalExactly refuses those numbers. It is for what has to read back as it was.
func marshalExactly(data any) ([]byte, error) {
	return guarded(func() ([]byte, error) {
		var out bytes.Buffer
		encoder := json.NewEncoder(&out)
		encoder.SetEscapeHTML(false)
		err := encoder.Encode(data)
		return bytes.TrimSuffix(out.Bytes(), []byte{'\n'}), err
	})
}

// guarded makes a panic in one of the brain's own marshalers an error like any other.
func guarded(marshal func() ([]byte, error)) (encoded []byte, err error) {
	defer func() {
		if value := recover(); value != nil {
			err = fmt.Errorf("panic: %v", value)
		}
	}()
	return marshal()
}
