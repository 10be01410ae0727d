package scenario

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/consolidation/plantest"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

// input is what the statements of a scenario build.
type input struct {
	cluster consolidation.Cluster
	options consolidation.Options
	shown   []detail
}

var abbreviations = strings.NewReplacer(
	"$arch", scheduling.LabelArch,
	"$capacityType", nodepool.LabelCapacityType,
	"$host", scheduling.LabelHostname,
	"$pool", nodepool.LabelNodePool,
	"$type", scheduling.LabelInstanceType,
	"$zone", scheduling.LabelZone,
)

type builder struct {
	input
	// folder is where include and load look.
	folder    string
	including []string
}

func build(folder string, all []statement) (input, error) {
	b := builder{folder: folder}
	b.cluster.Now = new(plantest.Builder).Cluster().Now
	err := b.run(all)
	return b.input, err
}

func (b *builder) run(all []statement) error {
	for _, s := range all {
		if err := b.do(s.text); err != nil {
			return fmt.Errorf("%s: %w", s.position, err)
		}
	}
	return nil
}

func (b *builder) do(text string) error {
	text = abbreviations.Replace(text)
	if strings.Contains(text, "$") {
		return errors.New("$ must start one of $arch, $capacityType, $host, $pool, $type and $zone")
	}
	all, err := words(text)
	if err != nil {
		return err
	}
	switch verb, args := all[0], all[1:]; verb {
	case "cluster":
		return b.assignAll(reflect.ValueOf(&b.cluster).Elem(), args)
	case "options":
		return b.assignAll(reflect.ValueOf(&b.options).Elem(), args)
	case "search":
		return b.search(strings.Join(args, " "))
	case "include":
		return b.include(strings.Join(args, " "))
	case "load":
		return b.load(strings.Join(args, " "))
	case "show":
		return b.show(args)
	case "spot":
		return b.spot(args)
	case "set", "delete":
		return b.change(verb, args)
	default:
		return b.add(verb, args)
	}
}

func (b *builder) search(name string) error {
	count, isShuffle := strings.CutPrefix(name, "shuffle ")
	switch shuffles, err := strconv.Atoi(count); {
	case name == "prefix":
		b.options.Search = consolidation.Prefix()
	case name == "repack":
		b.options.Search = consolidation.Repack()
	case isShuffle && err == nil:
		b.options.Search = consolidation.Shuffle(shuffles)
	default:
		return errors.New("expected search prefix, search repack or search shuffle COUNT")
	}
	return nil
}

func (b *builder) include(name string) error {
	if slices.Contains(b.including, name) {
		return fmt.Errorf("%s includes itself", name)
	}
	path := filepath.Join(b.folder, "clusters", name+".txt")
	text, err := readText(path)
	if err != nil {
		return err
	}
	b.including = append(b.including, name)
	defer func() { b.including = b.including[:len(b.including)-1] }()
	return b.run(statements(path, 1, text))
}

func (b *builder) load(name string) error {
	s, err := readSaved(filepath.Join(b.folder, name))
	b.cluster, b.options = s.Cluster, s.Options
	return err
}

func (b *builder) show(names []string) error {
	for _, name := range names {
		if !slices.Contains(details, detail(name)) {
			return fmt.Errorf("%q is not one of %v", name, details)
		}
		b.shown = append(b.shown, detail(name))
	}
	return nil
}

func (b *builder) add(verb string, args []string) error {
	k, ok := kinds[verb]
	if !ok {
		return fmt.Errorf("%q is not cluster, options, search, include, load, show, spot, set, delete or a kind: %s", verb, kindNames())
	}
	fixed := 1 + len(strings.Fields(k.params))
	if len(args) < fixed || slices.ContainsFunc(args[:fixed], func(arg string) bool { return strings.Contains(arg, "=") }) {
		return fmt.Errorf("expected %s, or set %s NAME to change one", strings.TrimSpace(verb+" NAME "+k.params), verb)
	}
	list := k.list(&b.cluster)
	for _, name := range expand(args[0]) {
		if len(named(list, name)) > 0 {
			return fmt.Errorf("there is already a %s %s: use set to change it", verb, name)
		}
		if err := k.add(b, name, args[1:fixed]); err != nil {
			return err
		}
		if err := b.assignAll(list.Index(list.Len()-1), args[fixed:]); err != nil {
			return err
		}
		if verb == "daemonset" { // only now is its template complete
			b.startDaemons(b.cluster.DaemonSets[list.Len()-1])
		}
	}
	return nil
}

func (b *builder) change(verb string, args []string) error {
	if len(args) < 2 || (verb == "delete") != (len(args) == 2) {
		return errors.New("expected set KIND NAME FIELD... or delete KIND NAME")
	}
	k, ok := kinds[args[0]]
	if !ok {
		return fmt.Errorf("%q is not a kind: %s", args[0], kindNames())
	}
	list := k.list(&b.cluster)
	for _, name := range expand(args[1]) {
		i, err := indexOf(list, args[0], name)
		if err != nil {
			return err
		}
		if verb == "delete" {
			list.Set(reflect.AppendSlice(list.Slice(0, i), list.Slice(i+1, list.Len())))
		} else if err := b.assignAll(list.Index(i), args[2:]); err != nil {
			return err
		}
	}
	return nil
}

func kindNames() string { return strings.Join(slices.Sorted(maps.Keys(kinds)), ", ") }
