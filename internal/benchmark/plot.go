package main

import (
	"cmp"
	"fmt"
	"html"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/samber/lo"
)

// The layout, in pixels. A panel's margins hold its title and axis labels.
const (
	panelsPerRow = 3
	panelWidth   = 320
	panelHeight  = 260
	legendHeight = 56
	marginLeft   = 58
	marginRight  = 22
	marginTop    = 30
	marginBottom = 46
)

// The colours stay apart for colour-blind readers.
func (p planner) colour() string {
	return map[planner]string{plannerKarpenter: "#d55e00", plannerDefault: "#0072b2", plannerExact: "#009e73"}[p]
}

type canvas struct{ strings.Builder }

func (c *canvas) add(format string, args ...any) { fmt.Fprintf(c, format+"\n", args...) }

func (c *canvas) text(x, y float64, attributes, text string) {
	c.add(`<text x="%.1f" y="%.1f" %s>%s</text>`, x, y, attributes, html.EscapeString(strings.Map(printable, text)))
}

func (c *canvas) line(x1, y1, x2, y2 float64, attributes string) {
	c.add(`<line x1="%.1f" y1="%.1f" x2="%.1f" y2="%.1f" %s/>`, x1, y1, x2, y2, attributes)
}

func (c *canvas) dot(x, y float64, p planner) {
	c.add(`<circle cx="%.1f" cy="%.1f" r="2.5" fill="%s"/>`, x, y, p.colour())
}

// mark stands for a planner that is left to its defaults: a square for Karpenter, a ring for Dovetail.
func (c *canvas) mark(x, y float64, p planner) {
	if p == plannerKarpenter {
		c.add(`<rect x="%.1f" y="%.1f" width="10" height="10" fill="%s"/>`, x-5, y-5, p.colour())
		return
	}
	c.add(`<circle cx="%.1f" cy="%.1f" r="6" fill="none" stroke="%s" stroke-width="1.5"/>`, x, y, p.colour())
}

const boundStyle = `stroke="#555" stroke-dasharray="4 3"`

// plot draws cost against evictions as an SVG, with a panel for each cluster.
func plot(reports []report) string {
	var c canvas
	rows := (len(reports) + panelsPerRow - 1) / panelsPerRow
	width, height := panelWidth*min(max(len(reports), 2), panelsPerRow), legendHeight+rows*panelHeight
	c.add(`<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %[1]d %[2]d" font-family="sans-serif" font-size="12" fill="#222">`, width, height)
	c.add(`<title>Cost against evictions, as the cap on evictions varies</title>`)
	c.add(`<rect width="100%%" height="100%%" fill="#fff"/>`)
	c.legend()
	for i, r := range reports {
		c.add(`<g transform="translate(%d %d)">`, i%panelsPerRow*panelWidth, legendHeight+i/panelsPerRow*panelHeight)
		c.panel(r)
		c.add(`</g>`)
	}
	c.add(`</svg>`)
	return c.String()
}

func (c *canvas) legend() {
	x := float64(marginLeft)
	for _, p := range []planner{plannerKarpenter, plannerDefault, plannerExact} {
		c.mark(x+6, 16, p)
		c.text(x+18, 20, "", p.title())
		x += 140
	}
	c.line(x, 16, x+22, 16, boundStyle)
	c.text(x+28, 20, "", "lower bound")
	c.text(marginLeft, 42, `fill="#555"`, "Dots are runs with a cap on evictions, rings without. The shaded area beats Karpenter on both.")
}

func (c *canvas) panel(r report) {
	shown := lo.Filter(r.Results, func(res result, _ int) bool { return res.Planner != plannerPrefix })
	costs := lo.Map(shown, func(res result, _ int) float64 { return res.Cost })
	bound := r.lowerBound()
	if bound > 0 {
		costs = append(costs, bound)
	}
	mostEvictions := lo.Max(lo.Map(shown, func(res result, _ int) int { return res.Evictions }))
	x := newAxis(0, float64(max(mostEvictions, ticksPerAxis)), marginLeft, panelWidth-marginRight)
	y := newAxis(lo.Min(costs), lo.Max(costs), panelHeight-marginBottom, marginTop)

	c.text(marginLeft, marginTop-10, `font-weight="bold"`, r.Name)
	if peer, ok := r.plain(plannerKarpenter); ok {
		right, top := x.at(float64(peer.Evictions)), y.at(peer.Cost)
		c.add(`<path d="M%.1f %.1fH%.1fV%.1fH%.1fZ" fill="#fdf0e3"/>`, x.from, top, right, y.from, x.from)
	}
	c.grid(x, y)
	if bound > 0 {
		c.line(x.from, y.at(bound), x.to, y.at(bound), boundStyle)
	}
	at := func(res result) (float64, float64) { return x.at(float64(res.Evictions)), y.at(res.Cost) }
	for _, p := range allPlanners() {
		runs := r.swept(p)
		best := frontier(runs)
		for i := 1; i < len(best); i++ {
			x1, y1 := at(best[i-1])
			x2, y2 := at(best[i])
			c.line(x1, y1, x2, y2, `stroke="`+p.colour()+`"`)
		}
		for _, res := range runs {
			px, py := at(res)
			c.dot(px, py, p)
		}
	}
	for _, res := range slices.Backward(shown) { // Karpenter's is first, and must not be hidden
		if res.EvictionCap == 0 {
			px, py := at(res)
			c.mark(px, py, res.Planner)
		}
	}
}

// frontier returns, by evictions, the runs that are cheaper than every run with fewer.
func frontier(runs []result) []result {
	var best []result
	for _, res := range slices.SortedFunc(slices.Values(runs), func(a, b result) int {
		return cmp.Or(cmp.Compare(a.Evictions, b.Evictions), cmp.Compare(a.Cost, b.Cost))
	}) {
		if len(best) == 0 || res.Cost < best[len(best)-1].Cost {
			best = append(best, res)
		}
	}
	return best
}

func (c *canvas) grid(x, y axis) {
	const style = `stroke="#e4e4e4"`
	for _, tick := range x.ticks {
		c.line(x.at(tick), y.from, x.at(tick), y.to, style)
		c.text(x.at(tick), y.from+16, `text-anchor="middle"`, x.label(tick))
	}
	for _, tick := range y.ticks {
		c.line(x.from, y.at(tick), x.to, y.at(tick), style)
		c.text(x.from-6, y.at(tick)+4, `text-anchor="end"`, y.label(tick))
	}
	c.text((x.from+x.to)/2, y.from+33, `text-anchor="middle" fill="#555"`, "evictions")
	c.text(-(y.from+y.to)/2, 14, `text-anchor="middle" fill="#555" transform="rotate(-90)"`, "cost per hour")
}

const ticksPerAxis = 5

// axis maps the values from its first tick to its last onto a range of pixels.
type axis struct {
	ticks    []float64
	decimals int
	from, to float64
}

// newAxis covers low to high with ticks that are 1, 2 or 5 times a power of ten apart.
func newAxis(low, high, from, to float64) axis {
	const leastSpan = 0.01 // values that are all the same still need an axis
	high = max(high, low+leastSpan)
	rough := (high - low) / ticksPerAxis
	power := math.Pow(10, math.Floor(math.Log10(rough)))
	step := power * lo.FindOrElse([]float64{1, 2, 5}, 10, func(factor float64) bool { return factor*power >= rough })
	a := axis{from: from, to: to, decimals: max(0, -int(math.Floor(math.Log10(step*1.5))))}
	for i := math.Floor(low / step); i <= math.Ceil(high/step); i++ {
		a.ticks = append(a.ticks, i*step)
	}
	return a
}

func (a axis) at(value float64) float64 {
	low, high := a.ticks[0], a.ticks[len(a.ticks)-1]
	return a.from + (a.to-a.from)*(value-low)/(high-low)
}

func (a axis) label(tick float64) string { return strconv.FormatFloat(tick, 'f', a.decimals, 64) }
