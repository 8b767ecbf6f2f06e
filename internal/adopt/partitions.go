package adopt

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/pgsnow/pgsnow/db"
	"github.com/pgsnow/pgsnow/internal/adopt/catalog"
	"github.com/pgsnow/pgsnow/internal/sqlfile"
	"github.com/pgsnow/pgsnow/internal/sqltext"
	"github.com/pgsnow/pgsnow/snowflake"
)

const maxAhead = 1000

// PartitionsConfig is sqlgen.PartitionsConfig, which documents it.
type PartitionsConfig struct {
	Schema      string
	Interval    string
	Ahead       int
	LockTimeout time.Duration
}

// Partitions is sqlgen.Partitions, which documents it.
func Partitions(ctx context.Context, pool *pgxpool.Pool, table string, cfg PartitionsConfig) (_ string, err error) {
	name, err := sqltext.ParseTable(table)
	if err != nil {
		return "", err
	}
	if cfg, err = cfg.resolve(); err != nil {
		return "", err
	}
	space, err := db.ReadSpace(ctx, pool, cfg.Schema)
	if err != nil {
		return "", err
	}
	r, err := catalog.Open(ctx, pool, name)
	if err != nil {
		return "", err
	}
	defer func() { err = r.Close(ctx, err) }()

	p := &partitioning{PartitionsConfig: cfg, reader: r, Layout: space.Layout, Space: ident(cfg.Schema)}
	if p.Table, err = r.Named(ctx, name); err != nil {
		return "", err
	}
	if err := p.plan(ctx); err != nil {
		return "", err
	}
	if err := refusal(p.Table.Name.String(), texts(p.all, Obstacle)); err != nil {
		return "", err
	}
	p.Notes = texts(p.all, Note)
	if p.Table.Inherits {
		return sqlfile.Render(templates, "partitions_retire.sql", p)
	}
	return sqlfile.Render(templates, "partitions.sql", p)
}

// resolve applies the defaults and checks the result.
func (cfg PartitionsConfig) resolve() (_ PartitionsConfig, err error) {
	if cfg.Schema, err = SpaceSchema(cfg.Schema); err != nil {
		return cfg, err
	}
	cfg.LockTimeout = cmp.Or(cfg.LockTimeout, defaultLockTimeout)
	if err := checkDuration("lock timeout", cfg.LockTimeout, time.Hour); err != nil {
		return cfg, err
	}
	cfg.Interval = cmp.Or(cfg.Interval, "month")
	ahead, ok := map[string]int{"hour": 48, "day": 14, "week": 4, "month": 3}[cfg.Interval]
	if !ok {
		return cfg, fmt.Errorf("%w: the interval is %q; give hour, day, week or month", db.ErrInvalidConfig, cfg.Interval)
	}
	if cfg.Ahead = cmp.Or(cfg.Ahead, ahead); cfg.Ahead < 1 || cfg.Ahead > maxAhead {
		return cfg, fmt.Errorf("%w: %d partitions ahead; give from 1 to %d", db.ErrInvalidConfig, cfg.Ahead, maxAhead)
	}
	return cfg, nil
}

// A partitioning is the plan of the migration. Its exported fields and methods
// are for the templates.
type partitioning struct {
	PartitionsConfig
	findings
	reader *catalog.Reader

	Notes    []string
	Layout   snowflake.Layout
	Space    catalog.SQL
	Table    *catalog.Relation
	Key      *catalog.Column
	Old      catalog.SQL // the first partition, without its schema
	Prefix   string      // of the other partitions' names
	Stamp    string      // the rest of those, as a format of to_char
	Function catalog.SQL // adds partitions
	Retire   catalog.SQL // retires them

	// For a table that is not yet partitioned.
	Frame              frame // of Down
	UpFrame            frame // differs in the names of the clashing foreign keys
	Clashing           []clash
	Before             states // the frame's, and the indexes' that only Up restates
	Rename, RenameBack script
	Dress              script // makes the new table like the old one
}

// FullOld returns the first partition's name with its schema.
func (p *partitioning) FullOld() catalog.SQL { return p.Table.Schema + "." + p.Old }

// Touched returns the table, and those whose foreign keys are made anew.
func (p *partitioning) Touched() tables { return distinct(append(tables{p.Table}, p.Frame.Locked...)) }

func oldName(name string) string { return suffixed(name, "_old") }

func (p *partitioning) plan(ctx context.Context) error {
	t := p.Table
	function, retire := suffixed(t.RawName, "_add_partitions"), suffixed(t.RawName, "_retire_partitions")
	p.Function, p.Retire = beside(t, function), beside(t, retire)
	if t.Inherits {
		adders, err := p.reader.Taken(ctx, t, []string{function})
		if err != nil {
			return err
		}
		retirers, err := p.reader.Taken(ctx, t, []string{retire})
		if len(adders) == 0 || len(retirers) > 0 || t.RangeKey == 0 {
			p.refuse("%s has partitions, children or a parent already", t.Name)
		}
		return err
	}
	if t.Citus {
		p.refuse("Citus manages the table %s. Partition a table before you distribute it: its functions go on working afterwards; see docs/beyond-one-machine.md", t.Name)
		return nil
	}
	if p.findKey(); p.Key == nil {
		return nil
	}
	p.Old = ident(oldName(t.RawName))
	p.Stamp = map[string]string{"hour": "YYYYMMDDHH24", "day": "YYYYMMDD", "week": "YYYYMMDD", "month": "YYYYMM"}[p.Interval]
	p.Prefix = shorten(t.RawName, maxName-len("_2006010215")) + "_"
	if err := refuseTaken(ctx, p.reader, &p.findings, t, function, retire, oldName(t.RawName)); err != nil {
		return err
	}
	if t.Partitioned {
		return nil
	}
	if err := p.checkConversion(ctx); err != nil {
		return err
	}
	return p.planConversion(ctx)
}

// findKey sets Key to the column that holds the IDs.
func (p *partitioning) findKey() {
	t := p.Table
	minted := slices.DeleteFunc(slices.Clone(t.PrimaryKey), func(number int16) bool {
		return t.Column(number).Default != p.Space+".next_id()"
	})
	var key *catalog.Column
	switch {
	case !t.IsTable:
		p.refuse("%s is not a permanent table", t.Description)
	case t.Partitioned && t.RangeKey == 0:
		p.refuse("%s is partitioned, but not by the range of one column", t.Name)
	case t.Partitioned:
		key = t.Column(t.RangeKey)
	case len(t.PrimaryKey) == 1:
		key = t.Column(t.PrimaryKey[0])
	case len(minted) == 1:
		key = t.Column(minted[0])
	default:
		p.refuse("%s needs a primary key of one column, or with one column that defaults to %s.next_id()", t.Name, p.Space)
	}
	switch {
	case key == nil:
	case key.Sequence != 0:
		p.refuse("%s takes its values from a sequence; adopt the table first", key.FullName())
	case key.BaseType != "bigint":
		p.refuse("%s has the type %s, but an ID is a bigint", key.FullName(), key.Type)
	case key.Default != "" && key.Default != p.Space+".next_id()":
		p.refuse("%s defaults to %s, not to %s.next_id(); name the schema of its ID space, or change the default", key.FullName(), key.Default, p.Space)
	default:
		p.Key = key
	}
}

// checkConversion refuses what a partitioned table cannot take over.
func (p *partitioning) checkConversion(ctx context.Context) error {
	t := p.Table
	checkOwnTable(&p.findings, t)
	if t.Unlogged {
		p.refuse("%s is unlogged, which a partitioned table cannot be", t.Name)
	}
	if t.ReplicaIdentity {
		p.refuse("%s has a replica identity that new partitions would not inherit; set it to DEFAULT", t.Name)
	}
	for _, publication := range t.Publications {
		p.refuse("publication %s holds %s, and its subscribers would not know the partitions", publication, t.Name)
	}
	for _, c := range t.Columns {
		if c.Identity != "" {
			p.refuse("%s is an identity column; give it a sequence as its default instead", c.FullName())
		}
	}
	if t.Tuned {
		p.note("Storage parameters, tablespaces and the cluster order stay with %s and its indexes. New partitions do not take them over.", p.FullOld())
	}

	_, highest, err := p.reader.KeyRange(ctx, p.Key)
	if err != nil {
		return err
	}
	now, err := p.reader.Now(ctx)
	if err != nil {
		return err
	}
	if limit, err := p.Layout.MaxID(now.Add(24 * time.Hour)); err == nil && highest > int64(limit) {
		p.refuse("%s holds the key %d, which as an ID lies in the future; give such rows lower keys first", p.Key.FullName(), highest)
	}
	return nil
}

// planConversion moves everything that hangs on the table to a new parent. The
// old table keeps its indexes, under other names, for the parent's to attach.
func (p *partitioning) planConversion(ctx context.Context) error {
	t := p.Table
	objects, err := p.reader.TableDependents(ctx, t)
	if err != nil {
		return err
	}
	d, err := gather(ctx, p.reader, &p.findings, []*catalog.Relation{t}, objects)
	if err != nil {
		return err
	}
	for _, other := range d.Locked {
		if other.Citus {
			p.refuse("Citus manages the table %s, whose foreign key would be made anew. Partition a table before you distribute those that it is linked to", other.Name)
		}
	}
	for _, o := range d.objects {
		if o.Table == t.OID {
			p.checkObject(o)
		}
	}
	p.Frame = d.frame(catalog.Index, catalog.Check, catalog.NotNull)
	// A dependent that the file does not know would stay with the first partition.
	state, err := p.reader.TableState(ctx, t)
	if err != nil {
		return err
	}
	p.Frame.States = append(p.Frame.States, state)
	p.Before = append(d.states(catalog.Check), state)
	if err := p.renameClashing(ctx, d.of(catalog.ForeignKey)); err != nil {
		return err
	}
	p.UpFrame = d.frame(catalog.Index, catalog.Check, catalog.NotNull)

	settings, err := p.reader.Settings(ctx, t.OID)
	if err != nil {
		return err
	}
	p.Dress = append(script{plainRights(t.Name)}, p.restore(t.Name, settings)...)
	if t.RowSecurity {
		p.Dress.addf("ALTER TABLE %s ENABLE ROW LEVEL SECURITY", t.Name)
	}
	p.Rename.addf("ALTER TABLE %s RENAME TO %s", t.Name, p.Old)
	p.RenameBack.addf("ALTER TABLE %s RENAME TO %s", p.FullOld(), ident(t.RawName))
	for _, index := range d.of(catalog.Index) {
		old := oldName(index.RawName)
		if err := refuseTaken(ctx, p.reader, &p.findings, t, old); err != nil {
			return err
		}
		p.Rename.addf("ALTER INDEX %s.%s RENAME TO %s", t.Schema, index.Name, ident(old))
		p.RenameBack.addf("ALTER INDEX %s RENAME TO %s", beside(t, old), index.Name)
		p.Dress.add(index.Create)
		p.Dress.add(index.After...)
	}
	return nil
}

func (p *partitioning) checkObject(o *catalog.Object) {
	switch kind := o.Kind; {
	case o.LocalOnly:
		p.refuse("%s is of a kind that a partitioned table cannot have; drop it", o.Description)
	case !o.Valid && (kind == catalog.Index || kind == catalog.Check || kind == catalog.ForeignKey || kind == catalog.NotNull):
		p.refuse("%s is not valid; validate, rebuild or drop it", o.Description)
	case o.Unique && !slices.Contains(o.Keys, p.Key.Number):
		p.refuse("%s is unique without %s, which partitions cannot enforce. Adding the key to it ends that uniqueness, just as dropping it does: "+
			"if those columns must stay unique, move them to a table of their own first", o.Description, p.Key.Name)
	case kind == catalog.Trigger:
		p.note("In a row trigger, TG_TABLE_NAME will be the name of a partition.")
	}
}
