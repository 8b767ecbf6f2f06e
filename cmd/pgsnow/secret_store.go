package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/pgsnow/pgsnow/db"
	"github.com/pgsnow/pgsnow/snowflake"
)

// storeFlags are the flags that store secrets for the SQL functions.
type storeFlags struct {
	store, force bool
	file         string
}

func (f *storeFlags) register(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.store, "store", false, "store your secrets in the database, for pgsnow_keys.mask and unmask")
	cmd.Flags().StringVar(&f.file, "secret-file", "", "the `file` of the secrets to store (default the variable "+secretVariable+")")
	cmd.Flags().BoolVar(&f.force, "force", false, "store them even if existing keys change")
	cmd.MarkFlagsMutuallyExclusive("store", "from")
}

func (f storeFlags) run(cmd *cobra.Command, database databaseFlags, layout string) error {
	if !f.store {
		return usageError{errors.New("--secret-file and --force are for --store")}
	}
	cfg := db.SecretsConfig{Schema: database.schema, Force: f.force}
	list, _, err := loadSecrets(cmd.Context(), f.file)
	if err != nil {
		return err
	}
	if cmd.Flags().Changed("layout") {
		if cfg.Layout, err = snowflake.ParseLayout(layout); err != nil {
			return usageError{fmt.Errorf("--layout: %w", err)}
		}
	}
	pool, err := database.connect(cmd.Context())
	if err != nil {
		return err
	}
	defer pool.Close()
	if err := db.StoreSecrets(cmd.Context(), pool, list, cfg); errors.Is(err, db.ErrKeysWouldChange) {
		return fmt.Errorf("%w\nNothing was stored. If your service already runs with this list, store it with --force", err)
	} else if err != nil {
		return err
	}
	_, err = fmt.Fprintln(cmd.OutOrStdout(), "The secrets are stored.")
	return err
}
