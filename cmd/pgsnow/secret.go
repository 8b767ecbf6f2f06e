package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pgsnow/pgsnow/cmd/pgsnow/internal/table"
	"github.com/pgsnow/pgsnow/snowflake"
)

const secretVariable = "PGSNOW_MASK_SECRET"

func newSecretCommand() *cobra.Command {
	var start startFlags
	var store storeFlags
	var database databaseFlags
	cmd := &cobra.Command{
		Use:   "secret",
		Short: "Print a new secret for masked keys, or store yours for SQL",
		Long: `Secret prints 32 random bytes in hexadecimal, for snowflake.ParseMask and for
pgsnow decode. Keep it as you keep a password, and for as long as its links must
work: without it no masked key can be read.

To rotate, give --from a time by which your next deploy will have ended. That
prints an entry NEW@ID, to add at the end of your secrets after a comma. NEW masks
only the IDs from that time on, so no existing key changes. The time becomes an ID
by the database's layout, or by --layout.

With --store it makes no secret. It stores those in ` + secretVariable + ` or
--secret-file for the functions that "pgsnow sql keys" installs. It refuses a list
that would change the keys of existing rows, unless you add --force.`,
		Example: `  export ` + secretVariable + `=$(pgsnow secret)
  (umask 077; pgsnow secret > mask.secret)
  pgsnow secret --from 2031-03-01T00:00:00Z >> mask.secret
  pgsnow secret --store --secret-file mask.secret`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return errors.New("secret takes no arguments") // cobra's own message would show them
			}
			return nil
		},
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if store != (storeFlags{}) {
				if err := store.run(cmd, database, start.layout); err != nil {
					return secretlessError{err}
				}
				return nil
			}
			suffix, err := start.suffix(cmd, database)
			if err != nil {
				return secretlessError{err}
			}
			var secret [32]byte
			_, _ = rand.Read(secret[:]) // it never fails
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "%x%s\n", secret, suffix)
			return err
		},
	}
	cmd.SetFlagErrorFunc(func(_ *cobra.Command, err error) error { return secretlessError{err} })
	start.register(cmd)
	store.register(cmd)
	database.register(cmd)
	return cmd
}

// loadSecrets returns the secrets in the file at path or, without a path, in the
// variable. It returns their mask too.
func loadSecrets(ctx context.Context, path string) (string, *snowflake.Mask, error) {
	secrets, source := os.Getenv(secretVariable), secretVariable
	if path != "" {
		var err error
		if secrets, err = readSecrets(ctx, path); err != nil {
			if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
				err = pathErr.Err // the path may be a secret that was given in its place
			}
			return "", nil, fmt.Errorf("--secret-file: %w; want the path of a file of secrets", err)
		}
		source = "--secret-file"
	} else if secrets == "" {
		return "", nil, errors.New("a masked key needs its secret: set " + secretVariable + ", or give --secret-file")
	}
	mask, err := snowflake.ParseMask(secrets)
	if err != nil {
		return "", nil, fmt.Errorf("%s: %w", source, err)
	}
	return secrets, mask, nil
}

func readSecrets(ctx context.Context, path string) (string, error) {
	const limit = 64 << 10
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	var secrets strings.Builder
	for lines := table.NewLines(ctx, file); secrets.Len() <= limit; {
		line, err := lines.Next()
		if errors.Is(err, io.EOF) {
			return secrets.String(), nil
		} else if err != nil {
			return "", err
		}
		secrets.WriteString(table.Trim(line.Text) + "\n")
	}
	return "", fmt.Errorf("it is larger than %d KiB", limit>>10)
}

// secretLike matches more hexadecimal digits than an ID or a key has, and the
// start of a secret where a message cuts a line such as "SECRET=..." short.
var secretLike = regexp.MustCompile(`[0-9A-Fa-f]{27,}|SECRET=\S+`)

// hideMaskSecrets takes out of a message any secret that was given in the place of an ID or a flag's value.
func hideMaskSecrets(message string) string {
	return secretLike.ReplaceAllString(message, "<hidden, as it may be a secret>")
}

// secretlessError is an error whose message goes through hideMaskSecrets.
type secretlessError struct{ error }

func (e secretlessError) Error() string { return hideMaskSecrets(e.error.Error()) }
func (e secretlessError) Unwrap() error { return e.error }
