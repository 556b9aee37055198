package script_test

import (
	"os"
	"path/filepath"
	"testing"

	. "github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/runtime/script"
)

func TestCrypto(t *testing.T) {
	record := Run(t, body(t, `
		const all = new Uint32Array(6), part = all.subarray(1, 5)
		console.log(crypto.getRandomValues(part) === part, all[0], all[5], new Set(part).size > 2)
		console.log(crypto.getRandomValues(new Uint8Array(65536)).length, crypto.getRandomValues(new BigInt64Array(1))[0] !== 0n)
		for (const wrong of [new Uint16Array(32769), new Float32Array(1), new DataView(new ArrayBuffer(1)), [1]]) {
			try { crypto.getRandomValues(wrong) } catch (error) { console.log(error.name) }
		}
		const ids = Array.from({ length: 50 }, () => crypto.randomUUID())
		console.log(new Set(ids).size, ids.every(id => /^[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}$/.test(id)))`), plain)
	Check(t, record.Err)
	Equal(t, logs(record), []string{
		"true 0 0 true", "65536 true", "QuotaExceededError", "TypeMismatchError", "TypeMismatchError", "TypeMismatchError", "50 true",
	})
}

func TestAGlobalThatLoadsOnFirstUseIsLikeAnyOther(t *testing.T) {
	record := Run(t, body(t, `
		globalThis.atob = () => "replaced"
		const url = new URL("http://a/?b=1")
		console.log(atob(""), btoa("hi"), url.searchParams instanceof URLSearchParams, { url })`), plain)
	Check(t, record.Err)
	Equal(t, logs(record), []string{"replaced aGk= true {url: http://a/?b=1}"})
}

func TestClassesKeepTheirNamesAcrossFiles(t *testing.T) {
	record := Run(t, compile(t, map[string]string{
		"src/other.ts": `export class Fault { static make() { return new Fault() } }`,
		"src/main.ts": `import { Fault as Other } from "./other"
			class Fault {}
			console.log(await Promise.resolve(Fault.name), Other.make().constructor.name)
			loop(({ stop }) => stop())`,
	}), plain)
	Check(t, record.Err)
	Equal(t, logs(record), []string{"Fault Fault"})
}

func TestPackagesThatNeedTheWebsGlobals(t *testing.T) {
	modules := os.Getenv("BRAINFLAME_TEST_NODE_MODULES")
	for _, name := range []string{"zod", "nanoid", "uuid"} {
		_, err := os.Stat(filepath.Join(modules, name))
		if modules == "" || err != nil {
			t.Skip("BRAINFLAME_TEST_NODE_MODULES names no node_modules with zod, nanoid and uuid")
		}
	}
	dir := Files(t, map[string]string{"main.ts": `
		import { z } from "zod"
		import { nanoid } from "nanoid"
		import { v4, v7, version } from "uuid"
		const takes = (schema, ...texts) => texts.map(text => schema.safeParse(text).success)
		console.log(takes(z.url(), "https://example.org/a", "nope"), takes(z.base64(), "aGk=", "a!=="), takes(z.ipv6(), "2001:db8::1", "1::2::3"))
		console.log(takes(z.emoji(), "😀", "a"), takes(z.email(), "a@example.org", "a@"), takes(z.iso.duration(), "P1DT2H", "P"))
		console.log(nanoid().length, nanoid() !== nanoid(), version(v4()), version(v7()))
		loop(({ stop }) => stop())`})
	Check(t, os.Symlink(modules, filepath.Join(dir, "node_modules")))
	brain, err := script.Compile(dir)
	Check(t, err)
	record := Run(t, brain, plain)
	Check(t, record.Err)
	const sorted = "[true, false] [true, false] [true, false]"
	Equal(t, logs(record), []string{sorted, sorted, "21 true 4 7"})
}
