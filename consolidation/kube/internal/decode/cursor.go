package decode

import (
	"bytes"
	"errors"

	"github.com/go-faster/jx"
)

var errSyntax = errors.New("not valid JSON")

// cursor walks the punctuation of JSON, and leaves skipping, numbers and escapes to
// jx. It exists because jx cannot step over a text that is known without scanning it.
type cursor struct {
	data   []byte
	at     int
	tokens jx.Decoder
}

// next passes white space and returns the byte after it, or 0 at the end.
func (c *cursor) next() byte {
	for i, b := range c.data[c.at:] {
		if b > ' ' || b != ' ' && b != '\n' && b != '\t' && b != '\r' {
			c.at += i
			return b
		}
	}
	return 0
}

// pass passes the next byte, if it is b.
func (c *cursor) pass(b byte) bool {
	if c.next() != b {
		return false
	}
	c.at++
	return true
}

// raw takes the next value, and checks its syntax.
func (c *cursor) raw() ([]byte, error) {
	c.next()
	c.tokens.ResetBytes(c.data[c.at:])
	text, err := c.tokens.Raw()
	c.at += len(text)
	return text, err
}

func (c *cursor) skip() error {
	_, err := c.raw()
	return err
}

// plain marks the bytes that stand for themselves in a string.
var plain = func() (table [256]bool) {
	for b := range table {
		table[b] = b >= ' ' && b != '"' && b != '\\'
	}
	return table
}()

// text takes a string, and returns what it stands for.
func (c *cursor) text() ([]byte, error) {
	if c.next() != '"' {
		return nil, errSyntax
	}
	rest := c.data[c.at+1:]
	for i, b := range rest {
		if plain[b] {
			continue
		}
		if b != '"' {
			break
		}
		c.at += i + len(`""`)
		return rest[:i], nil
	}
	quoted, err := c.raw()
	if err != nil {
		return nil, err
	}
	return jx.DecodeBytes(quoted).StrBytes()
}

// passText passes what comes next, if it is text.
func (c *cursor) passText(text []byte) bool {
	if len(text) == 0 || !bytes.HasPrefix(c.data[c.at:], text) {
		return false
	}
	c.at += len(text)
	return true
}

// each passes the opening bracket at the cursor, and calls element for each element up to the closing one.
func (c *cursor) each(closing byte, element func() error) error {
	c.at++
	if c.pass(closing) {
		return nil
	}
	for {
		if err := element(); err != nil {
			return err
		}
		if c.pass(',') {
			continue
		}
		if c.pass(closing) {
			return nil
		}
		return errSyntax
	}
}

// key takes a field's name and its colon.
func (c *cursor) key() ([]byte, error) {
	name, err := c.text()
	if err == nil && !c.pass(':') {
		return nil, errSyntax
	}
	return name, err
}
