package js

import (
	"crypto/rand"
	"encoding/base64"

	"github.com/dop251/goja"

	"github.com/brainflame/brainflame/internal/bundle"
)

// builtins are the members of every host. prelude/builtin.d.ts declares them.
//
// None returns an error or a value with methods, which would bring Go into the capsule.
func builtins(vm *goja.Runtime) map[string]any {
	return map[string]any{
		"random":     func(size int) goja.ArrayBuffer { return vm.NewArrayBuffer(random(size)) },
		"toBase64":   toBase64,
		"fromBase64": fromBase64,
		"parseURL":   parseURL,
		"changeURL":  changeURL,
		"decodeForm": decodeForm,

		"parseDate": parseDate,
		"toWall":    toWall,
		"fromWall":  fromWall,
		"localZone": localZone,
		"zone":      zone,

		"collator":   collator,
		"changeCase": changeCase,

		"mayHoldSurrogate": mayHoldSurrogate,
		"nestsTooDeeply":   nestsTooDeeply,
		"parseJSON":        (&jsonReader{vm: vm}).parse,

		"needsMending": bundle.NeedsMending,
		"groupFinder":  groupFinder,
	}
}

// random is the source of all that crypto gives, unless the host has its own.
func random(size int) []byte {
	bytes := make([]byte, size)
	_, _ = rand.Read(bytes) // it never fails
	return bytes
}

// toBase64 takes a text with a character for each byte.
func toBase64(binary string) string {
	bytes := make([]byte, 0, len(binary))
	for _, character := range binary {
		bytes = append(bytes, byte(character))
	}
	return base64.StdEncoding.EncodeToString(bytes)
}

// fromBase64 takes a text without padding. It returns a character for each byte, or nil.
func fromBase64(encoded string) any {
	bytes, err := base64.RawStdEncoding.DecodeString(encoded)
	if err != nil {
		return nil
	}
	characters := make([]rune, len(bytes))
	for i, b := range bytes {
		characters[i] = rune(b)
	}
	return string(characters)
}
