package report

import (
	"strings"
	"unicode/utf8"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/cloudprovider"
)

const estimateNote = `Prices are estimates, not quotes. "dovetail catalog" builds real ones for --catalog.`

// writeIfEstimated writes the note, and how rough the prices are.
func writeIfEstimated(p *page, catalog cloudprovider.Catalog, note string) {
	if catalog.Estimated {
		for _, sentence := range withCaveats(note, catalog) {
			p.line(0, yellow.text(sentence))
		}
	}
}

// withCaveats returns the note, and a sentence for each of the catalog's caveats.
func withCaveats(note string, catalog cloudprovider.Catalog) []string {
	sentences := []string{note}
	for _, caveat := range lo.Compact(catalog.Caveats) {
		_, first := utf8.DecodeRuneInString(caveat)
		sentences = append(sentences, strings.ToUpper(caveat[:first])+strings.TrimSuffix(caveat[first:], ".")+".")
	}
	return sentences
}

// estimateNotice is the same for a page: one paragraph, or none.
func estimateNotice(catalog cloudprovider.Catalog) []string {
	return lo.Ternary(catalog.Estimated, []string{strings.Join(withCaveats(estimateNote, catalog), " ")}, nil)
}
