package stream

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"
)

// pieces returns each piece as "role line JSON", and checks the JSON as a consumer must.
func pieces(in io.Reader) ([]string, error) {
	var all []string
	err := Split(in, func(p Piece) error {
		var compact bytes.Buffer
		if json.Compact(&compact, p.JSON) != nil {
			return p.SyntaxError()
		}
		all = append(all, fmt.Sprint([]string{"object", "start", "item", "end"}[p.Role], " ", p.Line, " ", compact.String()))
		return nil
	})
	return all, err
}

func gzipped(t testing.TB, text []byte) []byte {
	t.Helper()
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, err := w.Write(text)
	require.NoError(t, errors.Join(err, w.Close()))
	return packed.Bytes()
}

var sound = map[string]struct {
	text string
	want []string
}{
	"JSON list with its kind last": {
		"{\"apiVersion\": \"v1\",\n\"items\": [\n{\"a\": \"]}\\\"\"},\n{}],\n\"kind\": \"List\"}",
		[]string{`start 2 {"apiVersion":"v1"}`, `item 3 {"a":"]}\""}`, `item 4 {}`, `end 1 {"apiVersion":"v1","kind":"List"}`},
	},
	"JSON stream":       {"{\"a\":1}{\"a\":true}\n{}\n", []string{`object 1 {"a":1}`, `object 1 {"a":true}`, `object 2 {}`}},
	"JSON files joined": {"{}\n\ufeff{}", []string{`object 1 {}`, `object 2 {}`}},
	"JSON array":        {`[{"a":1}]`, []string{`start 1 {"kind":"List"}`, `item 1 {"a":1}`, `end 1 {"kind":"List"}`}},
	"JSON null items":   {`{"items":null}`, []string{`end 1 {"items":null}`}},
	"JSON, then YAML":   {"{\"a\":1}\n---\nb: 2\n", []string{`object 1 {"a":1}`, `object 3 {"b":2}`}},
	"YAML in flow form": {"{a: 1, b: [x,],}", []string{`object 1 {"a":1,"b":["x"]}`}},
	"YAML documents": {
		"%YAML 1.2\n# top\n---\n---\n# none\n--- # one\na: 1\n...\n--- {b: 2}\n---",
		[]string{`object 7 {"a":1}`, `object 9 {"b":2}`},
	},
	"YAML list": {
		"items:\n- a: |\n    ---\n    - x\n- b: 2\nkind: List\n",
		[]string{`start 1 {}`, `item 2 {"a":"---\n- x\n"}`, `item 5 {"b":2}`, `end 1 {"kind":"List"}`},
	},
	"YAML lists joined": {
		"kind: AList\napiVersion: v1\nitems: []\n\napiVersion: v1\nitems:\n- a: |\n    x\n\n    y\nkind: List\n",
		[]string{
			`start 1 {"kind":"AList","apiVersion":"v1"}`, `end 1 {"kind":"AList","apiVersion":"v1"}`,
			`start 5 {"apiVersion":"v1"}`, `item 7 {"a":"x\n\ny\n"}`, `end 5 {"apiVersion":"v1","kind":"List"}`,
		},
	},
	"JSON with logs": {
		"{\"a\":1}\n" + logOf("a", "{\"kind\": \"Pod\"}\n\x00\n") + logOf("b", "no line feed") + "{\"a\":2}\nCluster info dumped to standard output\n",
		[]string{`object 1 {"a":1}`, `object 8 {"a":2}`},
	},
	"YAML with logs": {
		"a: 1\n" + logOf("a", "---\nb: [\n") + logOf("b", logOf("inner", "")) + "---\na: '==== START logs for x ===='\n",
		[]string{`object 1 {"a":1}`, `object 11 {"a":"==== START logs for x ===="}`},
	},
	"YAML scalars keep their spelling": {
		"a: [1.10, 010, .5, 1e3, True, yes, ~, '2', 2026-06-01T12:00:00Z]",
		[]string{`object 1 {"a":[1.10,"010",".5",1e3,true,"yes",null,"2","2026-06-01T12:00:00Z"]}`},
	},
	"YAML merges": {
		"a: &a {x: 1, y: 1}\nb: &b {y: 2, z: 2}\nc: {<<: [*a, *b], x: 3}",
		[]string{`object 1 {"a":{"x":1,"y":1},"b":{"y":2,"z":2},"c":{"x":3,"y":1,"z":2}}`},
	},
	"YAML with a Latin-1 comment": {"# caf\xe9\na: 1", []string{`object 2 {"a":1}`}},
	"nothing":                     {"", nil},
}

func TestSplitGivesTheSamePiecesInEveryEncoding(t *testing.T) {
	for name, test := range sound {
		t.Run(name, func(t *testing.T) {
			forms := map[string][]byte{
				"plain": []byte(test.text),
				"BOM":   []byte("\ufeff" + test.text),
				"CRLF":  []byte(strings.ReplaceAll(test.text, "\n", "\r\n")),
			}
			for form, order := range map[string]unicode.Endianness{"UTF-16LE": unicode.LittleEndian, "UTF-16BE": unicode.BigEndian} {
				var err error
				forms[form], err = unicode.UTF16(order, unicode.UseBOM).NewEncoder().Bytes(forms["CRLF"])
				require.NoError(t, err)
			}
			for form, data := range forms {
				for _, in := range []io.Reader{iotest.OneByteReader(bytes.NewReader(data)), bytes.NewReader(gzipped(t, data))} {
					got, err := pieces(in)
					require.NoError(t, err, form)
					assert.Equal(t, test.want, got, form)
				}
			}
		})
	}
}

func aliasBomb(merge bool) string {
	text := "a0: &a0 {k: v}\n"
	for i := 1; i < 12; i++ {
		uses := "[" + strings.Repeat(fmt.Sprintf("*a%d,", i-1), 10) + "]"
		if merge {
			uses = "{<<: " + uses + "}"
		}
		text += fmt.Sprintf("a%d: &a%d %s\n", i, i, uses)
	}
	return text
}

var faulty = map[string]struct{ text, want string }{
	"cut in an item":       {"{\"items\": [\n{\"a\": \"b", "line 2: the file is cut off"},
	"cut after an item":    {"{\"items\": [{},\n", "line 2: the file is cut off"},
	"cut in a YAML string": {"a: 1\nb: 'x", "the file is cut off"},
	"cut in a YAML key":    {"a: 1\nb", "perhaps the file is cut off"},
	"cut KYAML":            {"---\n{\n  items: [{\n    a: 1,\n", "perhaps the file is cut off"},
	"lost comma":           {"{\"items\": [\n{}\n{}]}", "line 3: not valid JSON: found '{' in place of a comma or ']'"},
	"trailing comma":       {`{"items": [{},]}`, "found ']' in place of a value"},
	"lost quote":           {"{\"items\": [{\n\"a\": \"b,\n\"c\": 1}]}", "line 2: not valid JSON"},
	"bad field":            {"{\"a\":\n{\"b\":\n tru}}", "line 3: not valid JSON"},
	"text after JSON":      {"{}\nError from server", "line 2: not valid JSON: found 'E' in place of an object"},
	"bad YAML":             {"a: 1\n---\nb: 1\n c: 2\n", "line 4: not valid YAML"},
	"joined YAML":          {"kind: A\nkind: B\n", `line 2: field "kind" appears twice`},
	"Helm template":        {"name: {{ .Values.name }}", "has not been rendered"},
	"Markdown":             {"```yaml\na: 1\n```", "remove the // or /* comment, or the ``` fence"},
	"tab":                  {"a:\n\tb: 1\n", "line 2: not valid YAML: found character that cannot start any token; is the line indented with a tab?"},
	"no-break space":       {"a:\u00a01\nb: 2\n", "no-break space"},
	"carriage returns":     {"a: 1\r---\rb: 2\r", "save the file with LF or CRLF"},
	"plain text":           {"hello", "found plain text"},
	"table":                {"NAME     STATUS   ROLES\nnode-1   Ready    <none>\n", "kubectl's table"},
	"table of all":         {"NAMESPACE\tNAME\n", "kubectl's table"},
	"describe":             {"Name:               node-1\n", "kubectl's table or describe"},
	"binary":               {"\x7fELF\x00", "binary"},
	"UTF-32":               {"\xff\xfe\x00\x00{\x00\x00\x00}\x00\x00\x00", "UTF-32"},
	"zip":                  {"PK\x03\x04\x00", "unpack it"},
	"a cut list, and more": {"apiVersion: v1\nitems:\n- a: 1\napiVersion: v1\nitems: []\nkind: List\n", `field "apiVersion" appears twice`},
	"cut gzip":             {"\x1f\x8b\x08\x00", "gzip: the file is cut off"},
	"deep JSON":            {`{"a":` + strings.Repeat("[", 300), "limit of 200 levels"},
	"deep YAML":            {"a: " + strings.Repeat("[", 300) + strings.Repeat("]", 300), "limit of 200 levels"},
	"deeper YAML":          {"a: " + strings.Repeat("[", 20000), "limit of 200 levels"},
	"alias loop":           {"a: &a [*a]", "limit of 200 levels"},
	"merge loop":           {"a: &a {<<: *a}", "limit of 200 levels"},
	"merge of text":        {"a: {<<: b}", "can merge only mappings"},
	"alias bomb":           {aliasBomb(false), "aliases expand beyond the limit"},
	"merge bomb":           {aliasBomb(true), "aliases expand beyond the limit"},
}

func TestSplitNamesTheFault(t *testing.T) {
	for name, test := range faulty {
		t.Run(name, func(t *testing.T) {
			_, err := pieces(strings.NewReader(test.text))
			assert.ErrorContains(t, err, test.want)
		})
	}
}

func TestSplitRefusesWhatIsTooLarge(t *testing.T) {
	long := strings.Repeat("x", maxObjectBytes)
	for start, want := range map[string]error{`{"items": [{"a": "`: errTooLarge, "a: ": errTooLargeForYAML} {
		_, err := pieces(strings.NewReader(start + long))
		require.ErrorIs(t, err, want)
	}
	member := gzipped(t, bytes.Repeat([]byte{' '}, 1<<20))
	_, err := pieces(bytes.NewReader(append(gzipped(t, []byte("{}")), bytes.Repeat(member, 1000)...)))
	require.ErrorContains(t, err, "limit of 500 times")

	items, member := 0, gzipped(t, bytes.Repeat([]byte(`{"a":1},`), 1<<17))
	err = Split(bytes.NewReader(append(gzipped(t, []byte(`{"items":[`)), bytes.Repeat(member, 1000)...)), func(Piece) error {
		items++
		return nil
	})
	require.ErrorContains(t, err, "limit of 500 times")
	assert.Less(t, items, 1<<20, "it must stop before the items can fill the memory")
}

func TestSplitReturnsTheErrorsOfItsReaderAndConsumer(t *testing.T) {
	broken := errors.New("broken")
	for _, start := range []string{"", `{"items": [` + strings.Repeat("{},", bufferBytes), "a: 1\n" + strings.Repeat("#\n", bufferBytes)} {
		_, err := pieces(io.MultiReader(strings.NewReader(start), iotest.ErrReader(broken)))
		require.ErrorIs(t, err, broken)
	}
	for _, text := range []string{"{}", "a: 1"} {
		require.ErrorIs(t, Split(strings.NewReader(text), func(Piece) error { return broken }), broken)
	}
}

// longList has anchors that cross from part to part, as PyYAML writes them.
func longList(indent string, items int) string {
	var text strings.Builder
	text.WriteString("apiVersion: &version v1\nitems:\n")
	for i := range items {
		shared := "*labels"
		if i%3000 == 0 {
			shared = fmt.Sprintf("&labels {since: %d}", i)
		}
		fmt.Fprintf(&text, "%[1]s- n: %[2]d\n%[1]s  labels: %[3]s\n# *note\n%[1]s  v: *version\n%[1]s  list:\n%[1]s  - %[4]s\n",
			indent, i, shared, strings.Repeat("x", 100))
	}
	return text.String() + "kind: List\n"
}

func TestLongYAMLListReadsInPartsAsItDoesWhole(t *testing.T) {
	for _, indent := range []string{"", "  "} {
		text := longList(indent, 5000)
		require.Greater(t, len(text), 2*partBytes)
		var whole struct{ Items []any }
		require.NoError(t, yaml.Unmarshal([]byte(text), &whole))

		items := 0
		require.NoError(t, Split(strings.NewReader(text), func(p Piece) error {
			if p.Role == ListEnd {
				assert.JSONEq(t, `{"apiVersion":"v1","kind":"List"}`, string(p.JSON))
			}
			if p.Role != Item {
				return nil
			}
			want, err := json.Marshal(whole.Items[items])
			assert.JSONEq(t, string(want), string(p.JSON))
			assert.Equal(t, 3+6*items, p.Line)
			items++
			return err
		}))
		assert.Len(t, whole.Items, items)

		_, err := pieces(strings.NewReader(strings.Replace(text, "n: 4000\n", "n: 4000: x\n", 1)))
		require.ErrorContains(t, err, fmt.Sprintf("line %d: not valid YAML", 3+6*4000))
		_, err = pieces(strings.NewReader(text + "kind: Node\n"))
		require.ErrorContains(t, err, `field "kind" appears twice`)
	}
}

func TestLongKYAMLListReadsInParts(t *testing.T) {
	const count = 3000
	var items, want []string
	for i := range count {
		items = append(items, fmt.Sprintf("    n: %d,\n    list: [{\n      a: %q,\n    }, {\n    }],\n", i, strings.Repeat("x", 200)))
		want = append(want, fmt.Sprintf(`item %d {"n":%d,"list":[{"a":%q},{}]}`, 4+6*i, i, strings.Repeat("x", 200)))
	}
	text := "---\n{\n  apiVersion: \"v1\",\n  items: [{\n" + strings.Join(items, "  }, {\n") + "  }],\n  kind: \"List\",\n}\n"
	got, err := pieces(strings.NewReader(text + "---\na: 1\n"))
	require.NoError(t, err)
	assert.Equal(t, want, got[1:count+1])
	assert.Equal(t, []string{`end 2 {"apiVersion":"v1","kind":"List"}`, fmt.Sprintf(`object %d {"a":1}`, 8+6*count)}, got[count+1:])
}

func TestYAMLIsReadOnlySoFarAhead(t *testing.T) {
	long, stop := strings.Repeat("x", 1000), errors.New("stop")
	for start, repeated := range map[string]string{
		"items:\n":         "- a: " + long + "\n",
		"{\n  items: [{\n": "    a: " + long + ",\n  }, {\n",
		"":                 "a: " + long + "\n---\n",
	} {
		in := strings.NewReader(start + strings.Repeat(repeated, 2*aheadBytes/len(repeated)))
		require.ErrorIs(t, Split(in, func(Piece) error { return stop }), stop)
		assert.Less(t, int(in.Size())-in.Len(), aheadBytes+1<<20)
	}
}

func TestYAMLGivesItsPiecesInOrderUpToTheFirstFault(t *testing.T) {
	var text strings.Builder
	var want []string
	for i := range 200 { // of very different sizes, so that they are done out of order
		long := strings.Repeat("x", i%7*10_000)
		fmt.Fprintf(&text, "{n: %d, a: %q}\n---\n", i, long)
		want = append(want, fmt.Sprintf(`object %d {"n":%d,"a":%q}`, 1+2*i, i, long))
	}
	text.WriteString("{a: 1, a: 2}\n---\nb: [\n---\n" + strings.Repeat("# more\n", bufferBytes))
	got, err := pieces(io.MultiReader(strings.NewReader(text.String()), iotest.ErrReader(errors.New("broken"))))
	require.ErrorContains(t, err, `line 401: field "a" appears twice`)
	assert.Equal(t, want, got)
}

func TestAnAliasNeedsAnAnchorInItsOwnDocument(t *testing.T) {
	filler := strings.Repeat("- "+strings.Repeat("x", 1000)+"\n", partBytes/1000+10)
	for _, start := range []string{"items:\n- text with &name in it\n", "a: &name 1\n---\nitems:\n"} {
		_, err := pieces(strings.NewReader(start + filler + "- *name\n"))
		assert.ErrorContains(t, err, "unknown anchor 'name'")
	}
}

func TestJSONItemsSurviveEveryBufferBoundary(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		items := rapid.SliceOf(rapid.MapOf(rapid.StringOf(rapid.RuneFrom([]rune(`a"\{]`))), rapid.String())).Draw(t, "items")
		text, err := json.Marshal(items)
		require.NoError(t, err)
		const start = `{"items":`
		padding := strings.Repeat(" ", bufferBytes-len(start)-rapid.IntRange(0, min(len(text), bufferBytes/2)).Draw(t, "boundary"))

		got := []map[string]string{}
		require.NoError(t, Split(strings.NewReader(start+padding+string(text)+"}"), func(p Piece) error {
			if p.Role != Item {
				return nil
			}
			got = append(got, nil)
			return json.Unmarshal(p.JSON, &got[len(got)-1])
		}))
		assert.Equal(t, append([]map[string]string{}, items...), got)
	})
}

func FuzzSplit(f *testing.F) {
	for _, test := range sound {
		f.Add([]byte(test.text))
	}
	for _, test := range faulty {
		f.Add([]byte(test.text))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		_ = Split(bytes.NewReader(data), func(p Piece) error { // any error will do, but no panic
			if p.Role != Item {
				require.True(t, json.Valid(p.JSON), "%s", p.JSON)
			}
			return nil
		})
		if json.Valid(data) && jsonStart.Match(data) && len(data) < maxDepth {
			_, err := pieces(bytes.NewReader(data))
			require.NoError(t, err)
		}
	})
}
