// Spends its time on Go's system stack, in C code, in callbacks from C and on its own stack.
package main

/*
extern void callback(void);
static __attribute__((noinline)) long spin_in_c(long n) {
	volatile long sum = 0;
	for (long i = 0; i < n; i++) sum += i;
	return sum;
}
static __attribute__((noinline)) long call_back(void) { callback(); return 1; }
*/
import "C"

type node struct {
	next *node
	pad  [6]int
}

var keep *node
var sink int

//go:noinline
func spin() {
	for i := 0; i < 1000000; i++ {
		sink += i
	}
}

//export callback
func callback() { spin() }

//go:noinline
func allocate() {
	keep = nil
	for i := 0; i < 50000; i++ {
		keep = &node{next: keep}
	}
}

//go:noinline
func grow(depth int) int {
	if depth == 0 {
		return 0
	}
	return grow(depth-1) + 1
}

//go:noinline
func useC() {
	C.spin_in_c(1000000)
	C.call_back()
}

func main() {
	for round := 0; round < 100; round++ {
		spin()
		allocate()
		useC()
		done := make(chan int)
		go func() { done <- grow(20000) }()
		<-done
	}
}
