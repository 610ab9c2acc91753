package main

import (
	cryptorand "crypto/rand"
	"fmt"
	"math/rand/v2"
	"runtime"
	"runtime/debug"
	"sync"
	"time"
)

var (
	lock  sync.Mutex
	ticks = time.Tick(7 * time.Minute) // a timer from before main
	junk  [][]byte
)

// races does all that keeps a linked controller from running or from replaying.
func races() {
	runtime.GOMAXPROCS(8)
	debug.SetGCPercent(1)
	for ; ; <-ticks {
		byPointer := map[*int]bool{}
		for i := range 20 {
			byPointer[new(i)] = true
		}
		left, right := make(chan int, 20), make(chan int, 20)
		var group sync.WaitGroup
		for i := range byPointer {
			group.Go(func() {
				get("https://kubernetes.default.svc/api/v1/namespaces") // identical requests at one instant
				lock.Lock()                                             // held across a request and a sleep
				defer lock.Unlock()
				get(fmt.Sprint("https://kubernetes.default.svc/api/v1/namespaces/", *i))
				time.Sleep(rand.N(time.Second))
				junk = append(junk[:0], make([]byte, 2<<20)) // work for the collector
				left <- *i
				right <- -*i
			})
		}
		group.Wait()
		for range 10 {
			select { // both cases are ready
			case i := <-left:
				fmt.Print(i, " ")
			case i := <-right:
				fmt.Print(i, " ")
			}
		}
		fmt.Println(cryptorand.Text())
	}
}
