//go:build unix

package main

import (
	"fmt"
	"log"
	"os"
	"syscall"
)

func main() {
	for _, path := range os.Args[1:] {
		info, err := os.Lstat(path)
		if err != nil {
			log.Fatal(err)
		}
		stat := info.Sys().(*syscall.Stat_t)
		fmt.Println(path, stat.Nlink)
	}
}
