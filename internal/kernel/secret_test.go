package kernel

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

func TestAKeyInPiecesIsRedactedAsAWholeOneIs(t *testing.T) {
	secrets := SecretsOf("sk-sk-0123456789", "ollama", "other-0123456789")
	words := []string{"sk-sk-0123456789", "other-0123456789", "sk-sk-01", "sk-", "this", "ollama", "é", "s"}
	for seed := range uint64(2000) {
		random := rand.New(rand.NewPCG(seed, 0))
		text := ""
		for range random.IntN(6) {
			text += words[random.IntN(len(words))] + " "
		}
		want := secrets.Redact(text)
		r, got := Redactor{Secrets: secrets}, ""
		for rest := text; rest != ""; {
			n := min(1+random.IntN(6), len(rest))
			got += r.Add(rest[:n])
			rest = rest[n:]
		}
		got += r.End()
		if got != want {
			t.Fatalf("seed %d: got %q, want %q", seed, got, want)
		}
	}
}

func TestLittleIsHeldBackAndLittleIsLetThrough(t *testing.T) {
	for pieces, want := range map[string]string{
		"this|is":                "this|is|",
		"a s|ong":                "a |song|",
		"a s":                    "a |s",
		"glueds|k-0123456789|!":  "glueds|[API key]|!|",
		"it ends in |sk-0123456": "it ends in ||[API key]",
	} {
		r, got := Redactor{Secrets: SecretsOf("sk-0123456789")}, ""
		for piece := range strings.SplitSeq(pieces, "|") {
			got += r.Add(piece) + "|"
		}
		got += r.End()
		if got != want {
			t.Errorf("%q gave %q, want %q", pieces, got, want)
		}
	}
}

func TestSecretsLeaveJSONWhole(t *testing.T) {
	load := &Load{Keys: SecretsOf("sk-0123456789")}
	load.Hide(`pa"ss\word`, "true", "123456789", "sk-0123456789-and-more", "correcthorsebattery")
	for _, c := range []struct {
		data any
		want string
	}{
		{[]any{"a sk-0123456789-and-more", "sk-0123456789"}, `["a [secret]","[API key]"]`},
		{map[string]any{"a": `pa"ss\word`, "b": `{"c":"pa\"ss\\word"}`}, `{"a":"[secret]","b":"{\"c\":\"[secret]\"}"}`},
		{map[string]string{"true": "true", "sk-0123456789": ""}, `{"[API key]":"","true":"[secret]"}`},
		{map[string]int{"correcthorsebattery": 1}, `{"[secret]":1}`},
		{[]any{true, "true", 123456789, 1234567890.5, "<b>"}, `[true,"[secret]","[secret]",1234567890.5,"<b>"]`},
	} {
		got, err := load.Encode(c.data)
		if err != nil || string(got) != c.want {
			t.Errorf("got %s and the error %v, want %s", got, err, c.want)
		}
	}
}

func TestOnlyLearntSecretsAreForgotten(t *testing.T) {
	load := &Load{Keys: SecretsOf("sk-0123456789")}
	load.Hide("from-the-settings")
	for i := range 2 * maxLearnt {
		load.Learn(fmt.Sprintf("signature-%04d", i))
	}
	got := load.Secrets().Redact("sk-0123456789 from-the-settings signature-0000 signature-0511")
	want := "[API key] [secret] signature-0000 [secret]"
	if got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
