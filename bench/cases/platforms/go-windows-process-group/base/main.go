package main

import (
	"log"
	"os"
	"time"

	"example.com/limit/runner"
)

func main() {
	if err := runner.Run(300*time.Millisecond, "sh", "-c", os.Args[1]); err != nil {
		log.Fatal(err)
	}
}
