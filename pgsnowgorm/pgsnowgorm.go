// Package pgsnowgorm makes GORM mint primary keys in Go, for every create, batch
// and association. Models need no tag:
//
//	err := db.Use(pgsnowgorm.New(ids))
//
// It is a module of its own, so that other users of pgsnow do not depend on GORM.
package pgsnowgorm

import (
	"errors"
	"fmt"
	"slices"

	"gorm.io/gorm"

	"github.com/pgsnow/pgsnow/idprovider"
	"github.com/pgsnow/pgsnow/snowflake"
)

// New returns a plugin that mints each zero primary key that is a [snowflake.Key],
// a [snowflake.Of] or a [snowflake.ID], before the model's own hooks run. Of a
// composite key it mints only a field named ID. It passes over a key that is also the
// foreign key of a belongs-to, and Omit("ID") leaves a key to the column's default.
//
// After an upsert a struct holds the key of the row that it updated. A minted
// key is zero again if the insert failed, or if ON CONFLICT left its row out.
// Where an upsert's WHERE leaves rows of a batch out, the keys of the updated
// rows are zero too, since nothing tells which were which. A key that the caller
// set is never zeroed, and a later rollback changes no key.
func New(ids *idprovider.Provider) gorm.Plugin { return plugin{ids} }

type plugin struct{ ids *idprovider.Provider }

// mintedSetting names a statement's minted keys: a map[snowflake.ID]bool.
const mintedSetting = "pgsnow:minted"

func (plugin) Name() string { return "pgsnow" }

func (p plugin) Initialize(db *gorm.DB) error {
	create := db.Callback().Create()
	insert := create.Get("gorm:create")
	switch {
	case p.ids == nil:
		return errors.New("pgsnowgorm: the provider is nil")
	case insert == nil:
		return errors.New(`pgsnowgorm: the callback "gorm:create" is not registered`)
	}
	return errors.Join(
		create.Before("gorm:before_create").Register("pgsnow:mint", p.mint),
		create.Replace("gorm:create", func(tx *gorm.DB) { insertAndSettle(tx, insert) }))
}

// mint gives a key to each of the statement's rows that has none.
func (p plugin) mint(tx *gorm.DB) {
	stmt := tx.Statement
	key := keyField(stmt.Schema)
	if tx.Error != nil || key == nil || omitted(stmt, key) {
		return
	}
	// Select("Name") would leave the key out of the INSERT.
	if columns, restricted := stmt.SelectAndOmitColumns(true, false); restricted && !columns[key.DBName] {
		stmt.Selects = append(slices.Clone(stmt.Selects), key.DBName)
	}
	minted := map[snowflake.ID]bool{}
	tx.InstanceSet(mintedSetting, minted)
	for _, r := range rowsOf(stmt) {
		if r.get(key) != nil {
			continue
		}
		id, err := p.ids.Next(stmt.Context)
		if err == nil {
			err = setKey(r, key, id)
		}
		if err != nil {
			_ = tx.AddError(fmt.Errorf("pgsnowgorm: minting %s.%s: %w", stmt.Schema.Name, key.Name, err))
			return
		}
		minted[id] = true
	}
}
