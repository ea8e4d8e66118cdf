package main

type counter struct{ total int }

func (c *counter) add(value int) {
	c.total += value * value
}

//go:noinline
func cold(c *counter, rounds int) {
	for i := 0; i < rounds; i++ {
		c.add(i)
	}
}

func main() {
	c := &counter{}
	cold(c, 10)
	println(c.total)
}
