package brains

import (
	"bytes"
	"cmp"
	"io/fs"
	"math"
	"slices"
	"strings"
	"sync"
	"unicode"

	encoding "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	passageLines = 6
	maxFileSize  = 2 << 20
	maxTerms     = 12
	maxExcerpt   = 200
)

var filler = strings.Fields(`a about an and are as at be by can do does for from get how i if in is it its me my of on or
	that the there this to was we what when where which who why will with work works you`)

// A search is scout's ranking: BM25 over short passages, with a bonus for words in
// the path. scan is safe for concurrent use.
type search struct {
	terms []string

	mu       sync.Mutex
	files    int
	holding  [maxTerms]int // how many files hold each term
	passages []passage     // each file's best
}

type passage struct {
	path, excerpt string
	line          int
	counts        [maxTerms]int
	score         float64
}

func newSearch(question string) *search {
	s := new(search)
	for _, word := range strings.FieldsFunc(strings.ToLower(question), func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_'
	}) {
		if slices.Contains(filler, word) {
			continue
		}
		// Terms match inside words, so a stem finds every form.
		for _, suffix := range []string{"ing", "ed", "es", "s"} {
			if stem, ok := strings.CutSuffix(word, suffix); ok && len(stem) >= 4 {
				word = stem
				break
			}
		}
		if len(s.terms) < maxTerms && !slices.Contains(s.terms, word) {
			s.terms = append(s.terms, word)
		}
	}
	return s
}

// scan takes in one file. It passes over those that are unreadable, large or not text.
func (s *search) scan(files fs.FS, path string) {
	if stat, err := fs.Stat(files, path); err != nil || stat.Size() > maxFileSize {
		return
	}
	text, err := fs.ReadFile(files, path)
	if err == nil {
		text, _, err = transform.Bytes(encoding.BOMOverride(transform.Nop), text)
	}
	if err != nil || bytes.IndexByte(text, 0) >= 0 {
		return
	}
	lower := bytes.ToLower(text)
	var present []int
	for t, term := range s.terms {
		if bytes.Contains(lower, []byte(term)) {
			present = append(present, t)
		}
	}
	var best passage
	if len(present) > 0 {
		best = s.bestPassage(text, lower, present)
		best.path = path
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	s.files++
	for _, t := range present {
		s.holding[t]++
	}
	if best.line > 0 {
		s.passages = append(s.passages, best)
	}
}

// bestPassage slides a window over the file. How rare each term is cannot be known
// yet, so longer terms stand in for rarer ones.
func (s *search) bestPassage(text, lower []byte, present []int) (best passage) {
	var window passage
	var recent [passageLines][maxTerms]int
	number := 0
	for line := range bytes.Lines(lower) {
		slot, hits := &recent[number%passageLines], 0
		number++
		window.score = 0
		for _, t := range present {
			count := bytes.Count(line, []byte(s.terms[t]))
			window.counts[t] += count - slot[t]
			slot[t], hits = count, hits+count
			window.score += float64(len(s.terms[t])) * saturate(window.counts[t])
		}
		if hits > 0 && window.score > best.score {
			best, best.line = window, number
			for back := min(passageLines, number) - 1; back > 0 && best.line == number; back-- {
				if recent[(number-1-back)%passageLines] != [maxTerms]int{} {
					best.line = number - back
				}
			}
		}
	}
	lines := bytes.SplitN(text, []byte("\n"), best.line+passageLines)
	excerpt := []rune(strings.Join(strings.Fields(string(bytes.Join(lines[best.line-1:min(len(lines), best.line+2)], []byte(" ")))), " "))
	if len(excerpt) > maxExcerpt {
		excerpt = append(excerpt[:maxExcerpt], '…')
	}
	best.excerpt = string(excerpt)
	return best
}

// saturate makes each further mention count for less.
func saturate(count int) float64 { return 1.6 * float64(count) / (float64(count) + 0.6) }

func (s *search) rank(n int) []passage {
	for i := range s.passages {
		p := &s.passages[i]
		p.score = 0
		for t, term := range s.terms {
			weight := saturate(p.counts[t])
			if strings.Contains(strings.ToLower(p.path), term) {
				weight += 0.5
			}
			p.score += weight * math.Log(1+(float64(s.files-s.holding[t])+0.5)/(float64(s.holding[t])+0.5))
		}
		if strings.Contains(p.path, "test") {
			p.score *= 0.8 // tests use the words that the code explains
		}
	}
	slices.SortFunc(s.passages, func(a, b passage) int { return cmp.Or(cmp.Compare(b.score, a.score), cmp.Compare(a.path, b.path)) })
	return s.passages[:min(n, len(s.passages))]
}
