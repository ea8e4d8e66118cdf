// outer calls middle, which calls leaf. Nearly all the time is spent in the line marked hot.
package main

//go:noinline
func leaf(count int) (total int) {
	for i := 0; i < count; i++ { total = (total*31 + i) % 1000003 } // hot
	return
}

//go:noinline
func middle(count int) int {
	return leaf(count) + 1 // calls leaf
}

//go:noinline
func outer() (total int) {
	for i := 0; i < 10000; i++ {
		total += middle(20000) // calls middle
	}
	return
}

func main() { println(outer()) }
