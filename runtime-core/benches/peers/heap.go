// The programs of benches/heap, which describes them. A request is `STEPS PROGRAM SIZE`.
package main

import (
	"fmt"
	"slices"
	"sync"
	"time"
)

type random uint64

func (r *random) below(bound int) int {
	*r = *r*6364136223846793005 + 1
	return int(uint64(*r>>32) * uint64(bound) >> 32)
}

const stepsInGap = 64

// The gaps in one thread's progress.
type gaps struct {
	start time.Time
	last  time.Duration
	gaps  []time.Duration
}

func startGaps(steps int) *gaps {
	return &gaps{gaps: make([]time.Duration, 0, steps/stepsInGap), start: time.Now()}
}

func (g *gaps) after(step int) {
	if (step+1)%stepsInGap == 0 {
		now := time.Since(g.start)
		g.gaps = append(g.gaps, now-g.last)
		g.last = now
	}
}

func report(checksum int, threads ...*gaps) {
	var total time.Duration
	var all []time.Duration
	for _, thread := range threads {
		total = max(total, thread.last)
		all = append(all, thread.gaps...)
	}
	slices.Sort(all)
	fmt.Printf("%d %d %d %d\n", total, all[len(all)-1], all[len(all)*999/1000], checksum)
}

// Go has no fill, and does not vectorise the loop. Doubling copies is its idiom.
func fill(bytes []byte, value byte) {
	bytes[0] = value
	for done := 1; done < len(bytes); done *= 2 {
		copy(bytes[done:], bytes[:done])
	}
}

const payloadBytes, items, replaceEvery = 72, 32, 4

type entry struct {
	payload      *[payloadBytes]byte
	key, version int
}

type item struct {
	next  *item
	value int
}

type server struct {
	mutex         sync.Mutex
	table         []*entry
	threads, seed int
}

func newServer(size, threads int) *server {
	s := &server{table: make([]*entry, size), threads: threads}
	for key := range size {
		s.replace(key)
	}
	return s
}

func (s *server) lock() {
	if s.threads > 1 {
		s.mutex.Lock()
	}
}

func (s *server) unlock() {
	if s.threads > 1 {
		s.mutex.Unlock()
	}
}

func (s *server) replace(key int) {
	fresh := &entry{payload: new([payloadBytes]byte), key: key}
	fill(fresh.payload[:], byte(key%100))
	s.lock()
	if old := s.table[key]; old != nil {
		fresh.version = old.version + 1
	}
	s.table[key] = fresh
	s.unlock()
}

func (s *server) respond(key int) int {
	s.lock()
	found := s.table[key]
	s.unlock()
	var list *item
	for at := range items {
		list = &item{list, int(found.payload[at])}
	}
	sum := found.key
	for ; list != nil; list = list.next {
		sum += list.value
	}
	return sum
}

func (s *server) work(r random, steps int) (*gaps, int) {
	sum, g := 0, startGaps(steps)
	for step := range steps {
		key := r.below(len(s.table))
		sum += s.respond(key)
		if step%replaceEvery == 0 {
			s.replace(key)
		}
		g.after(step)
	}
	return g, sum
}

func (s *server) pass(steps int) {
	s.seed += s.threads
	threads, sums := make([]*gaps, s.threads), make([]int, s.threads)
	var workers sync.WaitGroup
	for me := range s.threads {
		workers.Go(func() { threads[me], sums[me] = s.work(random(s.seed+me), steps/s.threads) })
	}
	workers.Wait()
	checksum := 0
	for _, sum := range sums {
		checksum += sum
	}
	for _, found := range s.table {
		checksum += found.version
	}
	report(checksum, threads...)
}

const messageBytes = 1024

type window struct {
	ring []*[messageBytes]byte
	sent int
}

func newWindow(size int) *window {
	w := &window{ring: make([]*[messageBytes]byte, size)}
	for range size {
		w.push()
	}
	return w
}

func (w *window) push() int {
	message := new([messageBytes]byte)
	fill(message[:], byte(w.sent%101))
	at := w.sent % len(w.ring)
	oldest := w.ring[at]
	w.ring[at] = message
	w.sent++
	if oldest == nil {
		return 0
	}
	return int(oldest[messageBytes-1])
}

func (w *window) pass(steps int) {
	sum, g := 0, startGaps(steps)
	for step := range steps {
		sum += w.push()
		g.after(step)
	}
	report(sum, g)
}

type vertex struct {
	left, right *vertex
	label       *label
	id          int
}

type label struct{ step, weight int }

type graph struct {
	vertices []*vertex
	random   random
}

func newGraph(size int) *graph {
	g := &graph{vertices: make([]*vertex, size), random: 1}
	for id := range size {
		g.vertices[id] = &vertex{id: id}
	}
	for at := range 2 * size {
		g.rewire(at%size, 0)
	}
	return g
}

func (g *graph) rewire(at, step int) int {
	v, target, lost := g.vertices[at], g.random.below(len(g.vertices)), 0
	if v.left != nil {
		lost += v.left.id
	}
	if v.label != nil {
		lost += v.label.step + v.label.weight
	}
	v.left, v.right, v.label = v.right, g.vertices[target], &label{step, target}
	return lost
}

func (g *graph) pass(steps int) {
	sum, progress := 0, startGaps(steps)
	for step := range steps {
		sum += g.rewire(g.random.below(len(g.vertices)), step)
		progress.after(step)
	}
	report(sum, progress)
}

type program interface{ pass(steps int) }

func start(name string, size int) program {
	switch name {
	case "server":
		return newServer(size, 1)
	case "server_threads":
		return newServer(size, 2)
	case "window":
		return newWindow(size)
	case "graph":
		return newGraph(size)
	}
	panic("unknown program: " + name)
}

func main() {
	var running program
	for {
		var steps, size int
		var name string
		if _, err := fmt.Scanln(&steps, &name, &size); err != nil {
			return
		}
		if running == nil {
			running = start(name, size)
		}
		running.pass(steps)
	}
}
