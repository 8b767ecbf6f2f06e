package catalog

import (
	"context"
	"fmt"
	"strings"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"

	"github.com/pgsnow/pgsnow/internal/pg"
)

// LockRoom returns how many locks the server is sure to have room for.
func (r *Reader) LockRoom(ctx context.Context) (int, error) {
	room, err := collect(ctx, r, pgx.RowTo[int], "lock_room")
	if err != nil {
		return 0, err
	}
	return room[0], nil
}

// unlock releases the locks on every table that was read, and keeps the snapshot. It also
// makes the transaction usable again after an error.
func (r *Reader) unlock(ctx context.Context) error {
	_, err := r.tx.Exec(ctx, "ROLLBACK TO unlocked")
	return err
}

// explainLock names the tables that are locked, if err is a wait for one that
// timed out. It returns any other error as it is.
func (r *Reader) explainLock(ctx context.Context, err error) error {
	if pg.State(err) != pgerrcode.LockNotAvailable || !r.started || r.unlock(ctx) != nil {
		return err
	}
	locked, readErr := collect(ctx, r, pgx.RowTo[string], "locked")
	if readErr != nil || len(locked) == 0 {
		return err
	}
	return fmt.Errorf("another transaction has locked %s; try again when it has ended (%w)", strings.Join(locked, ", "), err)
}
