// Go has .debug_frame alone, and marks the root of a goroutine in its own way.
package main

//go:noinline
func spin(done chan uint64) {
	x := uint64(1)
	for i := 0; i < 100000000; i++ {
		x ^= x << 13
		x ^= x >> 7
	}
	done <- x
}

func main() {
	done := make(chan uint64)
	go spin(done)
	<-done
}
