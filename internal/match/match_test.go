package match

import (
	"bytes"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

func TestIndexGivesWhatMatched(t *testing.T) {
	long := strings.Repeat("Ünïcode  and\n ASCII, which goes on for a while. ", 500)
	for _, c := range []struct{ text, in, want string }{
		{"refund", "A REFUND, a refund", "REFUND"},
		{"STRASSE", "die Straße 7", "Straße"},
		{"straße", "DIE STRASSE 7", "STRASSE"},
		{"s", "Maß", "ß"},
		{"ΟΔΟΣ", "η οδος μας", "οδος"},
		{"οδος", "ΟΔΟΣΤΡΩΜΑ", "ΟΔΟΣ"},
		{"istanbul", "in İSTANBUL", "İSTANBUL"},
		{"ISPARTA", "ısparta", "ısparta"},
		{"İzmir", "to izmir", "izmir"},
		{"ПРИВЕТ мир", "— Привет,  привет\tМИР!", "привет\tМИР"},
		{"café", "a CAFE\u0301 here", "CAFE\u0301"},
		{"cafe\u0301", "a café here", "café"},
		{"cafe", "a café or cafe\u0301", ""},
		{"한글", "\u1112\u1161\u11ab\u1100\u1173\u11af!", "\u1112\u1161\u11ab\u1100\u1173\u11af"},
		{"注文", "ご注文は", "注文"},
		{"90  days", "for 90\r\n \u00a0days.", "90\r\n \u00a0days"},
		{" b ", "a \n b \n c", " \n b \n "},
		{"90 days", "90days", ""},
		{"ſtraße", "STRASSE", "STRASSE"},
		{"café", "a cafe", ""},
		{"aaaaaaaab", strings.Repeat("a", 50) + "B", "aaaaaaaaB"},
		{"needle", "\xff\x80 NEEDLE \xc3", "NEEDLE"},
		{"größe 7", long + "GRÖSSE\n7" + long, "GRÖSSE\n7"},
	} {
		text := New(c.text)
		start, end := text.Index(c.in)
		got := ""
		if start >= 0 {
			got = c.in[start:end]
		}
		if got != c.want || text.In(c.in) != (c.want != "") {
			t.Errorf("%q in %.40q matched %q, and In says %v; want %q", c.text, c.in, got, text.In(c.in), c.want)
		}
	}
}

func TestEveryLetterMatchesItsOtherCases(t *testing.T) {
	for r := range rune(unicode.MaxRune) {
		other := unicode.SimpleFold(r)
		if other != r && !New(string(r)).In(string(other)) {
			t.Errorf("%U is not found in %U", r, other)
		}
	}
}

func FuzzIndex(f *testing.F) {
	f.Add("SS ǰ", "aß\u2003\u0301 J\u030c ß  ǰ")
	f.Add("", "")
	f.Fuzz(func(t *testing.T, wanted, in string) {
		text := New(wanted)
		start, end := text.Index(in)
		if text.isRuledOut(in) && bytes.Contains(appendFolded(nil, in), text.folded) {
			t.Errorf("%q is in %q, and was ruled out", wanted, in)
		}
		if start >= 0 && utf8.ValidString(in) && len(in) < 60 && !text.In(in[start:end]) {
			t.Errorf("%q in %q gave %q, which does not hold it", wanted, in, in[start:end])
		}
	})
}

func BenchmarkIn(b *testing.B) {
	for name, words := range map[string]string{
		"ascii":    "Refunds are accepted for 90 days. ",
		"mixed":    "Refunds — as the policy says — are accepted for 90 days after the order was placed. ",
		"cyrillic": "Возврат принимается в течение 90 дней. ",
	} {
		b.Run(name, func(b *testing.B) {
			in := strings.Repeat(words, 1000)
			text := New("order 7731")
			b.SetBytes(int64(len(in)))
			for b.Loop() {
				text.In(in)
			}
		})
	}
}
