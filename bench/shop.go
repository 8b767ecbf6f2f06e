package main

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/jackc/pgx/v5"
)

//go:embed sql/service
var shopFiles embed.FS

func shopSQL(name string) string {
	text, err := shopFiles.ReadFile("sql/service/" + name + ".sql")
	if err != nil {
		panic(err) // the files are compiled in
	}
	return string(text)
}

// The shop's proportions.
const (
	ordersACustomer = 8
	ordersAProduct  = 40
	itemsAnOrder    = 3
)

// shop is the tables of one contender, in a schema of their own, with a connection for each client.
// Every shop gets the same rows and the same requests, apart from the keys.
type shop struct {
	key
	conns                       []*pgx.Conn
	customers, products, orders []any // the keys of the loaded rows, as arguments for pgx

	placeSQL, lookupSQL, historySQL string
}

// openShop creates a shop, and loads it. The caller closes it, even after an error.
func openShop(ctx context.Context, url, schema string, k key, orders int) (*shop, error) {
	s := &shop{key: k, lookupSQL: shopSQL("lookup"), historySQL: shopSQL("history")}
	if s.placeSQL = fmt.Sprintf(shopSQL("place"), "$6", "$7", "$8", "$9"); k.mint == nil {
		s.placeSQL = fmt.Sprintf(shopSQL("place"), "DEFAULT", "DEFAULT", "DEFAULT", "DEFAULT")
	}
	cfg, err := pgx.ParseConfig(url)
	if err != nil {
		return s, err
	}
	cfg.RuntimeParams["search_path"] = schema
	for range many {
		conn, err := pgx.ConnectConfig(ctx, cfg)
		if err != nil {
			return s, err
		}
		s.conns = append(s.conns, conn)
	}
	reference, _, _ := strings.Cut(k.column, " ")
	if _, err := s.conns[0].Exec(ctx, "CREATE SCHEMA "+schema+";"+fmt.Sprintf(shopSQL("tables"), k.column, reference)); err != nil {
		return s, err
	}
	return s, s.load(ctx, orders)
}

func (s *shop) close(ctx context.Context) (err error) {
	for _, conn := range s.conns {
		err = errors.Join(err, conn.Close(ctx))
	}
	return err
}

func pick(random *rand.Rand, keys []any) any { return keys[random.IntN(len(keys))] }

func address(random *rand.Rand) string {
	return fmt.Sprintf("%d Harbour Street, %05d Springfield", 1+random.IntN(999), random.IntN(100_000))
}

func (s *shop) load(ctx context.Context, orders int) (err error) {
	random := rand.New(rand.NewPCG(0, 0))
	if s.customers, err = s.copy(ctx, "customers (email, name)", orders/ordersACustomer, func(i int) []any {
		return []any{fmt.Sprintf("customer%d@example.com", i), fmt.Sprintf("Customer number %d", i)}
	}); err != nil {
		return err
	}
	if s.products, err = s.copy(ctx, "products (name, cents)", orders/ordersAProduct, func(i int) []any {
		return []any{fmt.Sprintf("Product number %d, in the usual size", i), random.IntN(20_000)}
	}); err != nil {
		return err
	}
	if s.orders, err = s.copy(ctx, "orders (customer_id, status, address)", orders, func(int) []any {
		return []any{pick(random, s.customers), "delivered", address(random)}
	}); err != nil {
		return err
	}
	if _, err = s.copy(ctx, "order_items (order_id, product_id, quantity, cents)", orders*itemsAnOrder, func(i int) []any {
		return []any{s.orders[i/itemsAnOrder], pick(random, s.products), 1 + random.IntN(3), random.IntN(20_000)}
	}); err != nil {
		return err
	}
	if _, err := s.conns[0].Exec(ctx, shopSQL("references")); err != nil {
		return err
	}
	_, err = s.conns[0].Exec(ctx, "VACUUM ANALYZE customers, products, orders, order_items")
	return err
}

// copy loads an empty table, which is given as "name (column, column)", and returns the rows' keys.
func (s *shop) copy(ctx context.Context, target string, rows int, row func(int) []any) (keys []any, err error) {
	names := strings.Fields(strings.NewReplacer("(", "", ")", "", ",", "").Replace(target))
	if s.mint != nil {
		names = append(names, "id")
	}
	_, err = s.conns[0].CopyFrom(ctx, pgx.Identifier{names[0]}, names[1:], pgx.CopyFromSlice(rows, func(i int) ([]any, error) {
		if s.mint == nil {
			keys = append(keys, int64(i+1)) // as the new identity counts
			return row(i), nil
		}
		id, err := s.mint(0)
		keys = append(keys, id)
		return append(row(i), id), err
	}))
	return keys, err
}

// The kinds of request.
const (
	placeRequest = iota
	lookupRequest
	historyRequest
	requestKinds
)

// serve makes one request on a client's connection, and reads the whole answer.
func (s *shop) serve(ctx context.Context, client, kind int, random *rand.Rand) error {
	var sql string
	var args []any
	fewest := 0 // rows in a right answer; a customer may have no orders
	switch kind {
	case placeRequest:
		sql, args, fewest = s.placeSQL, []any{pick(random, s.customers), address(random)}, itemsAnOrder
		for range itemsAnOrder {
			args = append(args, pick(random, s.products))
		}
		for i := 0; s.mint != nil && i < 1+itemsAnOrder; i++ {
			id, err := s.mint(client)
			if err != nil {
				return err
			}
			args = append(args, id)
		}
	case lookupRequest:
		sql, args, fewest = s.lookupSQL, []any{pick(random, s.orders)}, 1
	case historyRequest:
		sql, args = s.historySQL, []any{pick(random, s.customers)}
	}
	rows, _ := s.conns[client].Query(ctx, sql, args...) // CollectRows reports the error
	answer, err := pgx.CollectRows(rows, func(row pgx.CollectableRow) ([]any, error) { return row.Values() })
	if err == nil && len(answer) < fewest {
		err = fmt.Errorf("got %d rows from %s", len(answer), sql)
	}
	return err
}
