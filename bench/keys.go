package main

import (
	"context"
	"fmt"
	"math"

	"go.jetify.com/typeid"

	"github.com/pgsnow/pgsnow/bench/internal/report"
	"github.com/pgsnow/pgsnow/idprovider"
	"github.com/pgsnow/pgsnow/snowflake"
)

const typeidName = "typeid-go"

// mask has a secret of the size that pgsnow secret makes.
var mask, _ = snowflake.NewMask(make([]byte, 32))

// One entity in each form, and the same to typeid-go.
type (
	decimalUser  struct{}
	prefixedUser struct{}
	maskedUser   struct{}

	userPrefix struct{}
	userTypeID struct{ typeid.TypeID[userPrefix] }
)

func (decimalUser) IDForm() snowflake.Form  { return snowflake.Form{} }
func (prefixedUser) IDForm() snowflake.Form { return snowflake.Prefixed("usr") }
func (maskedUser) IDForm() snowflake.Form   { return snowflake.Masked("usr", mask) }
func (userPrefix) Prefix() string           { return "usr" }

func typedSpecimens[T snowflake.Entity]() []snowflake.Of[T] {
	keys := make([]snowflake.Of[T], chunk)
	for i, id := range specimens[snowflake.ID]() {
		keys[i].ID = id
	}
	return keys
}

// The places in the result of formLoops and typeidLoops. typeid-go cannot append.
const (
	stringLoop = iota
	parseLoop
	appendLoop
)

func formLoops[T snowflake.Entity]() []loop {
	keys, texts, buffer := typedSpecimens[T](), make([]string, chunk), make([]byte, 0, 64)
	format := func() error {
		for i, key := range keys {
			texts[i] = key.String()
		}
		return nil
	}
	_ = format() // parsing may come first
	return []loop{
		stringLoop: {name: "`String`", ops: chunk, run: format},
		parseLoop: {name: "`ParseOf`", ops: chunk, run: func() (err error) {
			for i, text := range texts {
				if keys[i], err = snowflake.ParseOf[T](text); err != nil {
					return err
				}
			}
			return nil
		}},
		appendLoop: {name: "`AppendText`", ops: chunk, run: func() (err error) {
			for _, key := range keys {
				if buffer, err = key.AppendText(buffer[:0]); err != nil {
					return err
				}
			}
			return nil
		}},
	}
}

func typeidLoops() (loops []loop, err error) {
	keys, texts := make([]userTypeID, chunk), make([]string, chunk)
	for i := range keys {
		if keys[i], err = typeid.New[userTypeID](); err != nil {
			return nil, err
		}
		texts[i] = keys[i].String()
	}
	return []loop{
		stringLoop: {name: "`String`", ops: chunk, run: func() error {
			for i, key := range keys {
				texts[i] = key.String()
			}
			return nil
		}},
		parseLoop: {name: "`Parse`", ops: chunk, run: func() (err error) {
			for i, text := range texts {
				if keys[i], err = typeid.Parse[userTypeID](text); err != nil {
					return err
				}
			}
			return nil
		}},
	}, nil
}

// measureForms times each form's text beside typeid-go's.
func measureForms(ctx context.Context, l *lab, result *report.Result) error {
	forms := []struct {
		name  string
		loops []loop
		bound float64 // on its time over typeid-go's; 0 for none
	}{
		{"Decimal", formLoops[decimalUser](), 0},
		{"Prefixed", formLoops[prefixedUser](), 1},
		{"Masked", formLoops[maskedUser](), 2},
	}
	loops, err := typeidLoops()
	if err != nil {
		return err
	}
	peers := len(loops)
	for _, form := range forms {
		loops = append(loops, form.loops...)
	}
	timings, err := l.race(ctx, 1, loops...)
	if err != nil {
		return err
	}
	table := report.Table{
		Method: fmt.Sprintf("Nanoseconds a key, over %d keys with the prefix `usr`; the mask is AES-256. %s", chunk, l.raceMethod()),
		Header: []string{"Form", "`String`", "Parse", "Append", "Allocations to parse and append"},
	}
	theirs, timings := timings[:peers], timings[peers:]
	var allocations float64
	for i, form := range forms {
		ours := timings[i*len(form.loops):]
		n := math.Round(ours[parseLoop].allocs.Median() + ours[appendLoop].allocs.Median())
		allocations += n
		table.Add(form.name, ours[stringLoop].nanos.String(), ours[parseLoop].nanos.String(), ours[appendLoop].nanos.String(), fmt.Sprint(n))
		for work := 0; work < peers && form.bound > 0; work++ {
			result.Targets = append(result.Targets, within(form.name+" "+form.loops[work].name, "the time of "+typeidName,
				form.bound, ours[work].nanos.Median(), theirs[work].nanos.Median()))
		}
	}
	table.Add(typeidName, theirs[stringLoop].nanos.String(), theirs[parseLoop].nanos.String(), "", "")
	result.Tables = append(result.Tables, table)
	result.Targets = append(result.Targets, within("Appending and parsing a key", "the allocations of an `ID`, none", 1, allocations, 0))
	return nil
}

// measureTypedCost times a masked key beside a plain ID, on their way to and from the database.
func measureTypedCost(ctx context.Context, l *lab, result *report.Result) error {
	const sameCost = 1.1 // leaves room for noise

	p, err := l.provider(ctx, idprovider.Config{})
	if err != nil {
		return err
	}
	mint := loop{name: "Mint", ops: chunk, run: func() error {
		for range chunk {
			if _, err := idprovider.Next[maskedUser](ctx, p); err != nil {
				return err
			}
		}
		return nil
	}}
	loops := []loop{
		mint, nextLoop(ctx, mint.name, p),
		encodeLoop(typedSpecimens[maskedUser]()), encodeLoop(specimens[snowflake.ID]()),
		scanLoop[snowflake.Of[maskedUser]](), scanLoop[snowflake.ID](),
	}
	timings, err := l.race(ctx, 1, loops...)
	if err != nil {
		return err
	}
	table := report.Table{
		Method: "`Next`, and one binary `bigint` through pgx's type map, in the same way.",
		Header: []string{"Work", "A masked key", "`ID`", "÷ `ID`"},
	}
	for i := 0; i < len(loops); i += 2 {
		typed, plain := timings[i], timings[i+1]
		table.Add(loops[i].name, typed.nanos.String(), plain.nanos.String(), typed.over(plain))
		result.Targets = append(result.Targets,
			within(loops[i].name+" a typed key", "the time of an `ID`", sameCost, typed.nanos.Median(), plain.nanos.Median()))
	}
	result.Tables = append(result.Tables, table)
	return nil
}

func measureKeys(ctx context.Context, l *lab) (result report.Result, err error) {
	if err := measureForms(ctx, l, &result); err != nil {
		return result, err
	}
	err = measureTypedCost(ctx, l, &result)
	return result, err
}
