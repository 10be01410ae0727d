package stream

import (
	"regexp"
	"runtime"
	"slices"

	"github.com/samber/lo"
	"go.yaml.in/yaml/v3"
)

// aheadBytes is how much text may wait, which is far more than the parsers need. They make garbage of 20 times
// its size, and a heap with more plain bytes in it is collected less often: that saves a quarter of the CPU time.
const aheadBytes = 16 << 20

// spareParsers keep the cores busy while a text that is done waits for one before it.
const spareParsers = 2

var (
	anchorUse = regexp.MustCompile(`&[\w-]+`)
	aliasUse  = regexp.MustCompile(`\*[\w-]+`)
)

// yamlQueue converts texts on all cores. It emits their pieces in the order of the file and
// on the caller's goroutine, so that neither the pieces nor the first error depend on timing.
type yamlQueue struct {
	emit     Emit
	parsers  int
	waiting  []*queuedText
	started  int // how many of those have a parser
	bytes    int // the size of them all
	document *yamlDocument
	// mayBeAnchors has each name that follows an & in the earlier parts of the last document.
	mayBeAnchors map[string]bool
}

type queuedText struct {
	yamlText
	end  ending
	part chan *yamlPart // nil until it is started
}

// size counts the entry too, so that tiny documents cannot fill the memory.
func (t *queuedText) size() int {
	const entryBytes = 128
	return len(t.lines) + entryBytes
}

// ending is what ends with a text.
type ending int

const (
	endsPart ending = iota
	endsDocument
	endsFile
)

func newYAMLQueue(emit Emit) *yamlQueue {
	return &yamlQueue{emit: emit, parsers: runtime.GOMAXPROCS(0) + spareParsers, document: newYAMLDocument(emit), mayBeAnchors: map[string]bool{}}
}

// add starts on a text, once there is room for it. An error is that of an earlier one.
func (q *yamlQueue) add(text yamlText, end ending) (err error) {
	if text.borrowed, err = q.anchorsFor(text, end); err != nil {
		return err
	}
	queued := &queuedText{yamlText: text, end: end}
	for len(q.waiting) > 0 && q.bytes+queued.size() > aheadBytes {
		if err := q.emitFirst(); err != nil {
			return err
		}
	}
	q.waiting, q.bytes = append(q.waiting, queued), q.bytes+queued.size()
	q.startSome()
	return nil
}

// anchorsFor returns the anchors of earlier parts that text may use. Only if there can be any does it wait for those parts.
func (q *yamlQueue) anchorsFor(text yamlText, end ending) (anchors map[string]*yaml.Node, err error) {
	if text.continues {
		if names := slices.DeleteFunc(namesIn(text.lines, aliasUse), func(name string) bool { return !q.mayBeAnchors[name] }); len(names) > 0 {
			err = q.flush()
			anchors = lo.PickByKeys(q.document.anchors, names)
		}
	}
	if end != endsPart {
		clear(q.mayBeAnchors)
		return anchors, err
	}
	for _, name := range namesIn(text.lines, anchorUse) {
		q.mayBeAnchors[name] = true
	}
	return anchors, err
}

func namesIn(text []byte, use *regexp.Regexp) []string {
	return lo.Map(use.FindAll(text, -1), func(match []byte, _ int) string { return string(match[1:]) })
}

// flush emits all that has been added.
func (q *yamlQueue) flush() error {
	for len(q.waiting) > 0 {
		if err := q.emitFirst(); err != nil {
			return err
		}
	}
	return nil
}

// emitFirst drops the other texts if it fails, and leaves no goroutine behind.
func (q *yamlQueue) emitFirst() error {
	first := q.waiting[0]
	part := <-first.part
	q.waiting[0] = nil
	q.waiting, q.started, q.bytes = q.waiting[1:], q.started-1, q.bytes-first.size()
	q.startSome()
	err := q.document.add(part)
	if err == nil && first.end != endsPart {
		err = q.document.end(first.end == endsFile)
		q.document = newYAMLDocument(q.emit)
	}
	if err != nil {
		for _, text := range q.waiting[:q.started] {
			<-text.part
		}
		q.waiting, q.started, q.bytes = nil, 0, 0
	}
	return err
}

// startSome converts the first few texts only, since trees, and the JSON of aliases, are far larger than their text.
func (q *yamlQueue) startSome() {
	for ; q.started < min(len(q.waiting), q.parsers); q.started++ {
		text := q.waiting[q.started]
		text.part = make(chan *yamlPart, 1)
		go func() { text.part <- text.convert() }()
	}
}
