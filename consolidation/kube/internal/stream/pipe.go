package stream

import "errors"

// A few batches in flight keep both sides busy.
const (
	batchBytes = 128 << 10
	batchCount = 4
)

type batch struct {
	pieces []Piece
	text   []byte // backs the pieces' JSON
}

var errStopped = errors.New("the consumer has stopped")

// Pipe calls produce, and passes what it emits to consume on a second goroutine,
// which has ended when Pipe returns. Of two errors, it returns the consumer's,
// as that comes earlier in the file.
func Pipe(produce func(Emit) error, consume Emit) error {
	full, free := make(chan *batch, batchCount), make(chan *batch, batchCount)
	for range batchCount - 1 {
		free <- &batch{}
	}
	var consumeErr error
	go func() {
		defer close(free)
		consumeErr = drain(full, free, consume)
	}()

	current := &batch{}
	produceErr := produce(func(piece Piece) error {
		if len(current.text) > batchBytes {
			next, running := <-free
			if !running {
				return errStopped
			}
			full <- current
			current = next
		}
		start := len(current.text)
		current.text = append(current.text, piece.JSON...)
		piece.JSON = current.text[start:]
		current.pieces = append(current.pieces, piece)
		return nil
	})
	full <- current
	close(full)
	for running := true; running; {
		_, running = <-free
	}
	if consumeErr != nil {
		return consumeErr
	}
	return produceErr
}

func drain(full <-chan *batch, free chan<- *batch, consume Emit) error {
	for b := range full {
		for _, piece := range b.pieces {
			if err := consume(piece); err != nil {
				return err
			}
		}
		b.pieces, b.text = b.pieces[:0], b.text[:0]
		free <- b
	}
	return nil
}
