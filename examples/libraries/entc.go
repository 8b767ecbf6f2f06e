//go:build ignore

// This program generates the package ent: see doc.go.
package main

import (
	"log"

	"entgo.io/ent/entc"
	"entgo.io/ent/entc/gen"
)

func main() {
	if err := entc.Generate("./ent/schema", &gen.Config{}); err != nil {
		log.Fatal(err)
	}
}
