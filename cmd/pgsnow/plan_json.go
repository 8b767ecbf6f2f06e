package main

import (
	"slices"

	"github.com/pgsnow/pgsnow/internal/adopt"
)

// planJSON is what plan --json prints. No list in it is null.
type planJSON struct {
	Keys            []plannedKey      `json:"keys"` // the fullest first
	Rewrites        []plannedRewrite  `json:"rewrites"`
	InPlace         bool              `json:"in_place"` // whether that form is possible
	Online          bool              `json:"online"`
	Obstacles       []string          `json:"obstacles"`
	OnlineObstacles []string          `json:"online_obstacles"`
	Blockers        []string          `json:"blockers"` // the obstacles whose keys a saved plan leaves out
	Suspects        []plannedColumn   `json:"suspects"`
	Functions       []plannedFunction `json:"functions"`
	LeftAlone       []plannedTable    `json:"left_alone"`
	Notes           []string          `json:"notes"`
}

type plannedKey struct {
	Column    string   `json:"column"`
	Type      string   `json:"type"`
	Generator string   `json:"generator"`
	Decision  string   `json:"decision"`
	Adopted   bool     `json:"adopted"`
	Highest   *int64   `json:"highest,string"` // null, as is Used, if it could not be read
	Limit     int64    `json:"limit,string"`
	Used      *float64 `json:"used"` // from 0 to 1
}

type plannedRewrite struct {
	Table   string   `json:"table"`
	Columns []string `json:"columns"`
	Bytes   int64    `json:"bytes"`
	Rows    int64    `json:"rows"`
}

type plannedColumn struct {
	Column   string   `json:"column"`
	Type     string   `json:"type"`
	Decision string   `json:"decision"`
	Likely   bool     `json:"likely"`
	Key      string   `json:"key,omitempty"`
	Evidence []string `json:"evidence"`
}

type plannedFunction struct {
	Name         string   `json:"name"`
	Kind         string   `json:"kind"`
	Likely       bool     `json:"likely"`
	Trigger      string   `json:"trigger,omitempty"`
	Evidence     []string `json:"evidence"`
	Breaks       []string `json:"breaks"`
	BreaksOnline []string `json:"breaks_online"`
}

type plannedTable struct {
	Table string `json:"table"`
	Why   string `json:"why"`
}

func newPlanJSON(p *adopt.Plan) planJSON {
	obstacles, onlineObstacles := p.Texts(adopt.Obstacle), p.Texts(adopt.OnlineObstacle)
	return planJSON{
		InPlace: len(obstacles) == 0, Online: len(obstacles)+len(onlineObstacles) == 0,
		Obstacles: obstacles, OnlineObstacles: onlineObstacles, Blockers: p.Texts(adopt.Blocker),
		Notes: slices.Concat(p.Texts(adopt.Note, adopt.InPlaceNote), p.Unread, p.ApplicationNotes()),
		Keys: convertEach(fullestFirst(p.Keys), func(k adopt.Key) plannedKey {
			key := plannedKey{Column: k.Column, Type: k.Type, Generator: k.Generator, Decision: string(k.Decision), Adopted: k.Adopted, Limit: k.Limit}
			if used := k.Used(); used >= 0 {
				key.Highest, key.Used = &k.Highest, &used
			}
			return key
		}),
		Rewrites: convertEach(largestFirst(p.Rewrites), func(r adopt.Rewrite) plannedRewrite { return plannedRewrite(r) }),
		Suspects: convertEach(doubtful(p.Columns), func(c adopt.Column) plannedColumn {
			return plannedColumn{c.Name, c.Type, string(c.Decision), c.Doubt == adopt.Likely, c.Key, c.Evidence}
		}),
		Functions: convertEach(p.Functions, func(f adopt.Function) plannedFunction {
			list := func(items []string) []string { return append([]string{}, items...) }
			return plannedFunction{f.Name, f.Kind, f.Likely, f.Trigger, list(f.Evidence), list(f.Breaks), list(f.BreaksOnline)}
		}),
		LeftAlone: convertEach(p.LeftAlone, func(t adopt.LeftAlone) plannedTable { return plannedTable(t) }),
	}
}

func convertEach[From, To any](items []From, convert func(From) To) []To {
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}
