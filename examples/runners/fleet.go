package main

import "slices"

// A fleet is the system being scaled. It knows nothing of Kubernetes.
type fleet struct {
	hosts   map[string]string // each host's size, by name
	runners []runner
}

// A runner is a build agent, which can restart on any host unless it is busy.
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
	for _, name := range f.hosts {
		total += sizes[name].price
	}
	return total
}

func (f *fleet) rent(host, size string) { f.hosts[host] = size }

func (f *fleet) release(host string) { delete(f.hosts, host) }

func (f *fleet) restart(name, host string) {
	f.runners[slices.IndexFunc(f.runners, func(r runner) bool { return r.name == name })].host = host
}
