// Package examples holds no code of its own. Its folders are programs that use
// the library, and its test keeps the Go snippets in the documentation compiling.
package examples
