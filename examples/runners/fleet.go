package main

import (
	"fmt"
	"maps"
	"slices"
)

// A fleet is the system being scaled. It knows nothing of Kubernetes.
type fleet struct {
	hosts   map[string]*host
	runners []runner
	rented  int
}

// A host is a rented machine.
type host struct {
	size  string
	order string            // the reference that it was rented under
	marks map[string]string // why new runners should stay away
}

// A runner is a build agent, which can restart on any host unless it is busy. Without a host, it waits for one.
type runner struct {
	name, host string
	cores      int64
	busy       bool
}

type size struct {
	cores int64
	price float64
}

var sizes = map[string]size{"s": {4, 0.16}, "m": {8, 0.30}, "l": {16, 0.56}}

func (f *fleet) cost() (total float64) {
	for _, h := range f.hosts {
		total += sizes[h.size].price
	}
	return total
}

// rent adds a host, under a name of the cloud's choosing.
func (f *fleet) rent(size, order string) {
	f.rented++
	f.hosts[fmt.Sprintf("vm-%d", f.rented)] = &host{size: size, order: order}
	f.dispatch()
}

// dispatch gives each waiting runner the first open host that has room.
func (f *fleet) dispatch() {
	for _, name := range slices.Sorted(maps.Keys(f.hosts)) {
		for i := range f.runners {
			if r := &f.runners[i]; r.host == "" && len(f.hosts[name].marks) == 0 && r.cores <= f.freeCores(name) {
				r.host = name
			}
		}
	}
}

func (f *fleet) freeCores(host string) int64 {
	free := sizes[f.hosts[host].size].cores
	for _, r := range f.runners {
		if r.host == host {
			free -= r.cores
		}
	}
	return free
}

func (f *fleet) add(runners ...runner) {
	f.runners = append(f.runners, runners...)
	f.dispatch()
}

func (f *fleet) retire(names ...string) {
	f.runners = slices.DeleteFunc(f.runners, func(r runner) bool { return slices.Contains(names, r.name) })
}

func (f *fleet) release(host string) { delete(f.hosts, host) }

// restart moves the runner, if it is still where it was.
func (f *fleet) restart(name, from, to string) {
	if i := slices.IndexFunc(f.runners, func(r runner) bool { return r.name == name && r.host == from }); i >= 0 {
		f.runners[i].host = to
	}
}
