package event

import (
	"bytes"
	"encoding/json"
	"reflect"
	"strings"
	"testing"
)

const ownEnvelope = `{"type":"cognet:system:complete","time":{"seq":9,"ms":5,"ns":7},"context":{"runId":"3","span":8},"data":{"tick":1,"system":"s"}}`

func TestWhatMarshalJSONWritesIsScanned(t *testing.T) {
	for _, e := range []Event{
		{Label: Label{Type: "cognet:mine"}, Ref: None},
		{Label: Label{Type: "cognet:mine"}, Ref: None, Wake: 2},
		{Label: Label{Type: "cognet:mine"}, Ref: 3},
		{Label: Label{Type: "cognet:tick:complete"}, Ref: 3, Wake: 2, Ms: 1e12, Ns: 1e15},
	} {
		line, _ := e.MarshalJSON()
		_, ok := scanEnvelope(line)
		if !ok {
			t.Errorf("%s takes the slow way", line)
		}
	}
}

// A space in front sends a line the slow way.
func FuzzScanEnvelope(f *testing.F) {
	for _, change := range [][2]string{
		{"", ""}, {`:9`, `:09`}, {`:9`, `:9.0`}, {`:9`, `:-9`}, {`:9`, `:99999999999999999999`}, {`"3"`, `"03"`}, {`"3"`, `"\u0033"`},
		{`"span":8`, ``}, {`"runId":"3",`, ``}, {`"span"`, `"parent"`}, {`cognet:system:complete`, ``}, {`"s"}`, `"s"},"type":"other"`},
		{`{"tick":1,"system":"s"}`, ``}, {`"s"}}`, `"s"}`},
	} {
		f.Add(strings.Replace(ownEnvelope, change[0], change[1], 1))
	}
	f.Fuzz(func(t *testing.T, line string) {
		var quick, slow Event
		quickErr := quick.UnmarshalJSON([]byte(line))
		slowErr := slow.UnmarshalJSON([]byte(" " + line))
		if (quickErr == nil) != (slowErr == nil) || slowErr == nil && !reflect.DeepEqual(quick, slow) {
			t.Errorf("got %+v and %v, want %+v and %v", quick, quickErr, slow, slowErr)
		}
	})
}

func FuzzMembers(f *testing.F) {
	for _, object := range []string{`{}`, `{"":0}`, `{"a\"":"\\","b":{"c":["}",{}],"d":","},"\u00e9":[[]],"e":null}`, "{\"\xff\":1}"} {
		f.Add([]byte(object))
	}
	f.Fuzz(func(t *testing.T, object []byte) {
		var compact bytes.Buffer
		var want map[string]json.RawMessage
		if json.Compact(&compact, object) != nil || json.Unmarshal(compact.Bytes(), &want) != nil || want == nil {
			t.Skip()
		}
		got := map[string]json.RawMessage{}
		for key, value := range members(compact.Bytes()) {
			got[loose(key)] = value
		}
		if !reflect.DeepEqual(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
	})
}
