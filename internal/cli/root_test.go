package cli_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestBadUsageExitsWithTwoAndNamesTheFault(t *testing.T) {
	for args, want := range map[string]string{
		"plna":                               "plan",
		"catalog bogus":                      `unknown command "bogus"`,
		"completion bogus":                   `unknown command "bogus"`,
		"plan cluster.json":                  "needs its own -f",
		"plan --bogus":                       "--bogus",
		"plan --max-rounds 1":                "--max-rounds",
		"plan -o yaml":                       "one of text, json, html",
		"plan --search best":                 "one of repack, prefix, shuffle",
		"plan --now yesterday":               "RFC 3339",
		"plan --timeout -1s":                 "--timeout",
		"plan --timeout 5":                   "such as 30s",
		"plan --min-savings -1":              "--min-savings",
		"plan --eviction-price NaN":          "--eviction-price",
		"plan --effort Inf":                  "--effort",
		"plan --min-savings-percent 101":     "from 0 to 100",
		"plan --shuffles -1":                 "--shuffles",
		"plan -f - --catalog -":              "only once",
		"plan -f a --context b":              "--live",
		"validate -f - -":                    "only once",
		"validate -f a":                      "a plan file",
		"explain -f a":                       "a node or a pod",
		"lint":                               "name the files",
		"catalog list -l a=(":                "--selector",
		"catalog list a.json --catalog b":    "once",
		"simulate -f a --max-rounds several": "--max-rounds",
	} {
		r := run(t, strings.Fields(args)...)
		assert.Equal(t, 2, r.status, args)
		assert.Contains(t, r.stderr, want, args)
		assert.Contains(t, r.stderr, "--help", args)
		assert.Empty(t, r.stdout, args)
	}
}

func TestBadInputExitsWithOneAndNamesTheFile(t *testing.T) {
	broken := file(t, "broken.json", `{"items": [`)
	for _, c := range []struct {
		args []string
		want string
	}{
		{[]string{"plan"}, "kubectl get nodes"},
		{[]string{"plan", "--kubeconfig", "absent.conf"}, "absent.conf"},
		{[]string{"plan", "-f", "absent.json"}, "absent.json"},
		{[]string{"plan", "-f", "absent\x1b[2J\u202e"}, `absent\x1b[2J\u202e`},
		{[]string{"simulate", "-f", broken}, broken},
		{[]string{"plan", "-f", sample, "--catalog", broken}, broken},
		{[]string{"validate", "-f", sample, broken}, broken},
		{[]string{"catalog", "csv", broken}, broken},
		{[]string{"catalog", "aws", broken}, broken},
		{[]string{"catalog", "filter", "--zone", "nowhere"}, "nothing matches"},
		{[]string{"explain", "-f", sample, "nobody"}, `no node or pod is named "nobody"`},
	} {
		r := run(t, c.args...)
		assert.Equal(t, 1, r.status, c.args)
		assert.Contains(t, r.stderr, c.want, c.args)
		assert.Empty(t, r.stdout, c.args)
	}
}

func TestEveryCommandsHelpHasExamples(t *testing.T) {
	for _, command := range []string{
		"", "plan", "simulate", "advise", "explain", "validate", "lint", "snapshot",
		"catalog", "catalog aws", "catalog csv", "catalog list", "catalog filter",
	} {
		help := run(t, append(strings.Fields(command), "--help")...).ok(t)
		assert.Regexp(t, `(?s)Examples:\n.*dovetail `+command+`.*Flags:\n.*--all`, help)
	}
}

func TestVersion(t *testing.T) {
	assert.Regexp(t, `^dovetail version \S+\n$`, run(t, "--version").ok(t))
	assert.Equal(t, run(t, "--version"), run(t, "version"))
}

func TestCompletion(t *testing.T) {
	assert.Contains(t, run(t, "completion", "bash").ok(t), "__start_dovetail")
	assert.Contains(t, run(t, "__complete", "plan", "--search", "").ok(t), "repack\nprefix\nshuffle\n")

	kubeconfig := file(t, "config", "contexts: [{name: staging, context: {}}, {name: live, context: {}}]")
	assert.Contains(t, run(t, "__complete", "plan", "--kubeconfig", kubeconfig, "--context", "").ok(t), "live\nstaging\n")
}

func TestAsAKubectlPlugin(t *testing.T) {
	assert.Contains(t, runAs(t.Context(), "", "/bin/kubectl-dovetail", "plan", "--help").ok(t), "Usage:\n  kubectl dovetail plan")
	assert.Contains(t, runAs(t.Context(), "", "/bin/kubectl_complete-dovetail", "sim").ok(t), "simulate")
}
