package catalog

import (
	"context"
	"slices"
)

// Column returns the column at an address.
func (r *Reader) Column(ctx context.Context, id ColumnID) (*Column, error) {
	t, err := r.Relation(ctx, id.Relation)
	if err != nil {
		return nil, err
	}
	return t.Column(id.Number), nil
}

// Referrers returns the columns whose foreign keys refer to c.
func (r *Reader) Referrers(ctx context.Context, c *Column) ([]*Column, error) {
	if err := r.readLinks(ctx); err != nil {
		return nil, err
	}
	return r.columnsOf(ctx, r.referrers[c.ID()])
}

// Targets returns the columns to which c's foreign keys refer.
func (r *Reader) Targets(ctx context.Context, c *Column) ([]*Column, error) {
	if err := r.readLinks(ctx); err != nil {
		return nil, err
	}
	return r.columnsOf(ctx, r.targets[c.ID()])
}

func (r *Reader) readLinks(ctx context.Context) error {
	if r.referrers != nil {
		return nil
	}
	links, err := list[struct {
		Relation, TargetRelation OID
		Number, TargetNumber     int16
	}](ctx, r, "links")
	r.referrers, r.targets = map[ColumnID][]ColumnID{}, map[ColumnID][]ColumnID{}
	for _, link := range links {
		own, target := ColumnID{link.Relation, link.Number}, ColumnID{link.TargetRelation, link.TargetNumber}
		r.referrers[target] = append(r.referrers[target], own)
		r.targets[own] = append(r.targets[own], target)
	}
	return err
}

func (r *Reader) columnsOf(ctx context.Context, ids []ColumnID) ([]*Column, error) {
	columns := make([]*Column, len(ids))
	for i, id := range ids {
		var err error
		if columns[i], err = r.Column(ctx, id); err != nil {
			return nil, err
		}
	}
	return columns, nil
}

// Parents returns the columns that c is inherited from.
func (r *Reader) Parents(ctx context.Context, c *Column) ([]*Column, error) {
	return r.namesakes(ctx, c, c.Table.Parents)
}

// Children returns the columns that inherit directly from c, in partitions too.
func (r *Reader) Children(ctx context.Context, c *Column) ([]*Column, error) {
	return r.namesakes(ctx, c, c.Table.Children)
}

// Descendants returns the columns that inherit from c, each before its own children.
func (r *Reader) Descendants(ctx context.Context, c *Column) ([]*Column, error) {
	all := []*Column{c}
	seen := map[*Column]bool{}
	for i := 0; i < len(all); i++ {
		children, err := r.Children(ctx, all[i])
		if err != nil {
			return nil, err
		}
		for _, child := range children {
			if !seen[child] {
				seen[child], all = true, append(all, child)
			}
		}
	}
	return slices.Clip(all[1:]), nil
}

func (r *Reader) namesakes(ctx context.Context, c *Column, oids []OID) ([]*Column, error) {
	tables, err := r.relationsOf(ctx, oids)
	if err != nil {
		return nil, err
	}
	var columns []*Column
	for _, t := range tables {
		if same := t.ColumnNamed(c.RawName); same != nil {
			columns = append(columns, same)
		}
	}
	return columns, nil
}
