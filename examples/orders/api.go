package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/pgsnow/pgsnow/examples/orders/store"
	"github.com/pgsnow/pgsnow/idprovider"
	"github.com/pgsnow/pgsnow/snowflake"
)

// maxOrders is the most that one answer holds.
const maxOrders = 500

type api struct {
	pool *pgxpool.Pool
	ids  *idprovider.Provider
}

func newAPI(pool *pgxpool.Pool, ids *idprovider.Provider) http.Handler {
	a := api{pool, ids}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /orgs", a.createOrg)
	mux.HandleFunc("POST /orgs/{org}/orders", inOrg(a.create))
	mux.HandleFunc("GET /orgs/{org}/orders/{id}", inOrg(a.get))
	mux.HandleFunc("GET /orgs/{org}/orders", inOrg(a.list))
	mux.HandleFunc("POST /orgs/{org}/orders/lookup", inOrg(a.lookup))
	mux.HandleFunc("GET /readyz", a.ready)
	return mux
}

// inOrg reads the tenant from the path. A masked key is no access check: this is
// where a real service makes sure that the caller belongs to the organisation.
func inOrg(handle func(http.ResponseWriter, *http.Request, store.OrgID)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		org, err := snowflake.ParseKey[store.Org](r.PathValue("org"))
		if err != nil {
			refuse(w, http.StatusBadRequest, err.Error())
			return
		}
		handle(w, r, org)
	}
}

// These are the bodies in JSON, where every key is masked.
type (
	organisation struct {
		ID   store.OrgID `json:"id"`
		Name string      `json:"name"`
	}
	order struct {
		ID       store.OrderID  `json:"id"`
		Created  time.Time      `json:"created"` // read from the ID
		Replaces *store.OrderID `json:"replaces"`
		Item     string         `json:"item"`
		Quantity int32          `json:"quantity"`
	}
	page struct {
		Orders []order        `json:"orders"`
		Next   *store.OrderID `json:"next"` // the next page's "after", or null at the end
	}
)

func (a api) present(row store.Order) order {
	id, _ := row.ID.ID() // a key that was scanned always has one
	return order{row.ID, a.ids.Layout().Time(id), row.Replaces, row.Item, row.Quantity}
}

func (a api) pageOf(rows []store.Order, next *store.OrderID) page {
	out := page{Orders: []order{}, Next: next}
	for _, row := range rows {
		out.Orders = append(out.Orders, a.present(row))
	}
	return out
}

func (a api) createOrg(w http.ResponseWriter, r *http.Request) {
	var in organisation
	if !decode(w, r, &in) {
		return
	}
	if !isName(in.Name) {
		refuse(w, http.StatusBadRequest, "an organisation needs a name")
		return
	}
	id, err := idprovider.NextKey[store.Org](r.Context(), a.ids)
	if err != nil {
		fail(w, http.StatusServiceUnavailable, err)
		return
	}
	row, err := store.New(a.pool).CreateOrg(r.Context(), store.CreateOrgParams{ID: id, Name: in.Name})
	if err != nil {
		fail(w, http.StatusInternalServerError, err)
		return
	}
	reply(w, http.StatusCreated, organisation(row))
}

func (a api) create(w http.ResponseWriter, r *http.Request, org store.OrgID) {
	var in order
	if !decode(w, r, &in) {
		return
	}
	if !isName(in.Item) || in.Quantity < 1 {
		refuse(w, http.StatusBadRequest, "an order needs an item, and a quantity of 1 or more")
		return
	}
	if in.Replaces != nil && *in.Replaces == "" {
		refuse(w, http.StatusBadRequest, "replaces: want a key or null, not empty text")
		return
	}
	id, err := idprovider.NextKey[store.Order](r.Context(), a.ids)
	if err != nil {
		fail(w, http.StatusServiceUnavailable, err)
		return
	}
	row, err := store.AsTenant(r.Context(), a.pool, org, func(q *store.Queries) (store.Order, error) {
		return q.CreateOrder(r.Context(),
			store.CreateOrderParams{ID: id, OrgID: org, Replaces: in.Replaces, Item: in.Item, Quantity: in.Quantity})
	})
	switch e, fromServer := errors.AsType[*pgconn.PgError](err); {
	case fromServer && e.ConstraintName == "orders_org_id_fkey":
		refuse(w, http.StatusNotFound, "no such organisation")
	case fromServer && e.ConstraintName == "orders_replaces_fkey":
		refuse(w, http.StatusUnprocessableEntity, "the order to replace does not exist")
	case err != nil:
		fail(w, http.StatusInternalServerError, err)
	default:
		w.Header().Set("Location", "/orgs/"+org.String()+"/orders/"+id.String())
		reply(w, http.StatusCreated, a.present(row))
	}
}

func (a api) get(w http.ResponseWriter, r *http.Request, org store.OrgID) {
	id, err := snowflake.ParseKey[store.Order](r.PathValue("id"))
	if err != nil {
		refuse(w, http.StatusBadRequest, err.Error())
		return
	}
	row, err := store.AsTenant(r.Context(), a.pool, org, func(q *store.Queries) (store.Order, error) {
		return q.GetOrder(r.Context(), id)
	})
	switch {
	case errors.Is(err, pgx.ErrNoRows):
		refuse(w, http.StatusNotFound, "no such order")
	case err != nil:
		fail(w, http.StatusInternalServerError, err)
	default:
		reply(w, http.StatusOK, a.present(row))
	}
}

// list pages by key, oldest first.
func (a api) list(w http.ResponseWriter, r *http.Request, org store.OrgID) {
	after, err := snowflake.KeyOf[store.Order](0) // it comes before every order
	if cursor := r.FormValue("after"); cursor != "" {
		after, err = snowflake.ParseKey[store.Order](cursor)
	}
	if err != nil {
		refuse(w, http.StatusBadRequest, "after: "+err.Error())
		return
	}
	limit, err := strconv.Atoi(cmp.Or(r.FormValue("limit"), "50"))
	if err != nil || limit < 1 || limit > maxOrders {
		refuse(w, http.StatusBadRequest, "limit: want a number from 1 to "+strconv.Itoa(maxOrders))
		return
	}
	rows, err := store.AsTenant(r.Context(), a.pool, org, func(q *store.Queries) ([]store.Order, error) {
		// One row more tells whether there is another page.
		return q.ListOrders(r.Context(), store.ListOrdersParams{After: after, PageSize: int32(limit + 1)})
	})
	switch {
	case err != nil:
		fail(w, http.StatusInternalServerError, err)
	case len(rows) > limit:
		reply(w, http.StatusOK, a.pageOf(rows[:limit], &rows[limit-1].ID))
	default:
		reply(w, http.StatusOK, a.pageOf(rows, nil))
	}
}

// lookup answers an array of keys with those of the orders that exist.
func (a api) lookup(w http.ResponseWriter, r *http.Request, org store.OrgID) {
	var keys store.OrderIDs
	if !decode(w, r, &keys) {
		return
	}
	if len(keys) > maxOrders || slices.Contains(keys, "") {
		refuse(w, http.StatusBadRequest, "want at most "+strconv.Itoa(maxOrders)+" keys, and none empty")
		return
	}
	rows, err := store.AsTenant(r.Context(), a.pool, org, func(q *store.Queries) ([]store.Order, error) {
		return q.GetOrders(r.Context(), keys)
	})
	if err != nil {
		fail(w, http.StatusInternalServerError, err)
		return
	}
	reply(w, http.StatusOK, a.pageOf(rows, nil))
}

func (a api) ready(w http.ResponseWriter, _ *http.Request) {
	if err := a.ids.Ready(); err != nil {
		fail(w, http.StatusServiceUnavailable, err)
		return
	}
	w.WriteHeader(http.StatusOK)
}

// isName reports whether s is text that PostgreSQL can store, and not empty.
func isName(s string) bool { return s != "" && !strings.ContainsRune(s, 0) }

// decode reads the request's body, or refuses it and returns false.
func decode[T any](w http.ResponseWriter, r *http.Request, body *T) bool {
	err := json.NewDecoder(http.MaxBytesReader(w, r.Body, 1<<16)).Decode(body)
	if err != nil {
		refuse(w, http.StatusBadRequest, err.Error())
	}
	return err == nil
}

// refuse tells the client what was wrong with its request.
func refuse(w http.ResponseWriter, status int, reason string) {
	reply(w, status, map[string]string{"error": reason})
}

// fail logs an error of the service's own, and keeps the details from the client.
func fail(w http.ResponseWriter, status int, err error) {
	slog.Error("request failed", "error", err)
	refuse(w, status, http.StatusText(status))
}

func reply(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // it fails only when the client has gone
}
