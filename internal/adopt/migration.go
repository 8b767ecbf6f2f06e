package adopt

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/pgsnow/pgsnow/internal/adopt/planfile"
	"github.com/pgsnow/pgsnow/internal/sqlfile"
)

// Migration returns one form of the migration, or an ErrUnsupported that names what stands in its way.
func (p *Plan) Migration(online bool) (string, error) {
	obstacles := p.Texts(Obstacle)
	if online {
		obstacles = p.Texts(Obstacle, OnlineObstacle)
	}
	if err := refusal(p.Subject, obstacles); err != nil {
		return "", fmt.Errorf("%w%s", err, p.waysOut(online))
	}
	c := *p.change
	if len(c.Changed()) == 0 {
		c.Notes = p.doubts(false)
		return sqlfile.Render(templates, "sequences.sql", &c)
	}
	if !online {
		c.Notes = slices.Concat(p.Texts(Note, InPlaceNote), p.doubts(false), p.ApplicationNotes())
		return sqlfile.Render(templates, "adopt.sql", &c)
	}
	o := *p.online
	o.change, c.Notes = &c, slices.Concat(p.Texts(Note, OnlineNote), p.doubts(true), p.ApplicationNotes())
	return sqlfile.Render(templates, "online.sql", &o)
}

// Mending says how to mend a function so that it works with either type of key.
const Mending = "To mend a function, make a bigint of each parameter, result, variable and cast that holds a key, " +
	"and write the key as id::bigint after RETURN QUERY. It then works before the migration, after it and after its Down. " +
	"To change a parameter or a result, drop the function and create it again."

// waysOut returns advice to follow a list of obstacles.
func (p *Plan) waysOut(online bool) string {
	var advice string
	if slices.ContainsFunc(p.Functions, func(f Function) bool { return !f.Accepted && len(f.Stops(online)) > 0 }) {
		advice = "\n" + Mending
	}
	blocked := map[string]bool{}
	for _, f := range p.Findings {
		for _, name := range f.Blocks {
			blocked[name] = true
		}
	}
	var except string
	othersMove := false
	for _, k := range p.Keys {
		if blocked[k.Column] {
			except += " --except " + shellWord(k.Table)
		} else {
			othersMove = othersMove || k.Moves()
		}
	}
	if p.excepts && except != "" && othersMove {
		advice += "\nTo adopt the other keys, add:" + except
	}
	return advice
}

var plainWord = regexp.MustCompile(`^[\w.]+$`)

func shellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

// doubts returns the columns and functions that may still be too narrow, as notes for the file's header.
func (p *Plan) doubts(online bool) []string {
	var notes []string
	for _, c := range p.Columns {
		advice := "It may hold these keys: if so,"
		if c.Doubt == Likely {
			advice = "It is likely to hold these keys: if so,"
		}
		if c.Decision == planfile.Keep && c.Doubt <= Possible {
			notes = append(notes, fmt.Sprintf("%s is %s and is not widened, but %s. %s write this file again with --widen %[1]s.",
				c.Name, c.Type, strings.Join(c.Evidence, ", and "), advice))
		}
	}
	for _, f := range p.Functions {
		why := f.Breaks
		if online {
			why = slices.Concat(why, f.BreaksOnline)
		}
		if len(why) > 0 {
			notes = append(notes, fmt.Sprintf("The %s %s WILL BREAK: it %s.", f.Kind, f.Name, strings.Join(why, ", and ")))
		}
		if len(f.Evidence) > 0 {
			notes = append(notes, fmt.Sprintf("The %s %s %s.", f.Kind, f.Name, strings.Join(f.Evidence, ", and ")))
		}
	}
	if len(p.Functions) > 0 {
		notes = append(notes, Mending)
	}
	return append(notes, p.Unread...)
}
