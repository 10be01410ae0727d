package fit

import (
	"cmp"
	"slices"

	"github.com/dovetail/dovetail/scheduling"
)

const anyAddress = "0.0.0.0"

// compilePorts gives each host port that a movable pod wants a counter of the pods that it clashes with.
func (c *counterCompiler) compilePorts() {
	m := c.m
	type holder struct {
		class ClassID
		ip    string
	}
	holders := map[scheduling.HostPort][]holder{}
	split := func(p scheduling.HostPort) (scheduling.HostPort, string) {
		return scheduling.HostPort{Port: p.Port, Protocol: cmp.Or(p.Protocol, "TCP")}, cmp.Or(p.IP, anyAddress)
	}
	for i := range m.classes {
		for _, p := range m.classes[i].example.HostPorts {
			if port, ip := split(p); port.Port > 0 {
				holders[port] = append(holders[port], holder{ClassID(i), ip})
			}
		}
	}
	for i := range m.classes {
		cl := &m.classes[i]
		for _, p := range cl.example.HostPorts {
			port, ip := split(p)
			if !cl.movable || port.Port <= 0 {
				continue
			}
			c.key.start("port", port, ip)
			id, isNew := c.sharedCounter(keyNode, noScope)
			cl.hard.ports = append(cl.hard.ports, id)
			if !isNew {
				continue
			}
			for _, h := range holders[port] {
				if h.ip == ip || h.ip == anyAddress || ip == anyAddress {
					c.addMember(id, h.class)
				}
			}
		}
	}
}

// holdsAnyPort reports whether a pod of one of the classes clashes with one of the ports.
func holdsAnyPort(m *Model, classes []ClassID, ports []counterID) bool {
	return slices.ContainsFunc(ports, func(port counterID) bool {
		return slices.ContainsFunc(classes, func(id ClassID) bool { return slices.Contains(m.classes[id].counted, port) })
	})
}
