package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/pgsnow/pgsnow/examples/orders/store"
	"github.com/pgsnow/pgsnow/idprovider"
	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/pgsnowtest"
	"github.com/pgsnow/pgsnow/snowflake"
)

const secret = "000102030405060708090a0b0c0d0e0f"

func init() { store.Mask, _ = snowflake.ParseMask(secret) }

// serve returns the URL of the API, on a database of this test's own.
func serve(t *testing.T) string {
	t.Helper()
	db := pgsnowtest.New(t, pgsnowtest.Config{Migrate: migrate})
	server := httptest.NewServer(newAPI(db.Pool, db.IDs))
	t.Cleanup(server.Close)
	return server.URL
}

// call makes a request, a POST if there is a body, and decodes an answer with the wanted status.
func call[T any](t *testing.T, url, body string, want int) (answer T) {
	t.Helper()
	method := http.MethodGet
	if body != "" {
		method = http.MethodPost
	}
	request, err := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body))
	if err != nil {
		t.Error(err)
		return answer
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Error(err)
		return answer
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err == nil && len(text) > 0 {
		err = json.Unmarshal(text, &answer)
	}
	if err != nil || response.StatusCode != want {
		t.Errorf("%s %s %s: %s %s, %v; want status %d", method, url, body, response.Status, text, err, want)
	}
	return answer
}

const tea = `{"item": "tea", "quantity": 2}`

// newOrg creates an organisation, and returns the path of its orders.
func newOrg(t *testing.T, url string) string {
	t.Helper()
	return "/orgs/" + call[organisation](t, url+"/orgs", `{"name": "acme"}`, http.StatusCreated).ID.String() + "/orders"
}

func replacing(key store.OrderID) string {
	return fmt.Sprintf(`{"item": "tea", "quantity": 3, "replaces": %q}`, key)
}

func TestCreateAndGet(t *testing.T) {
	t.Parallel()
	url := serve(t)
	orders := url + newOrg(t, url)
	first := call[order](t, orders, tea, http.StatusCreated)
	second := call[order](t, orders, replacing(first.ID), http.StatusCreated)
	if first.Replaces != nil || *second.Replaces != first.ID || second.ID.Compare(first.ID) <= 0 || time.Since(first.Created).Abs() > time.Hour {
		t.Errorf("created %+v and %+v", first, second)
	}
	if got := call[order](t, orders+"/"+second.ID.String(), "", http.StatusOK); !reflect.DeepEqual(got, second) {
		t.Errorf("got %+v, want %+v", got, second)
	}
	raw := string(call[json.RawMessage](t, orders+"?limit=1", "", http.StatusOK))
	if strings.Count(raw, `"ord_`) != 2 || strings.Contains(raw, must.Get(first.ID.ID()).String()) {
		t.Errorf("the key and the cursor are not masked in %s", raw)
	}
}

func TestPages(t *testing.T) {
	t.Parallel()
	url := serve(t)
	orders := url + newOrg(t, url)
	if p := call[page](t, orders, "", http.StatusOK); p.Orders == nil || len(p.Orders) != 0 || p.Next != nil {
		t.Errorf("with no orders: %+v", p)
	}
	for range 4 {
		call[order](t, orders, tea, http.StatusCreated)
	}
	first := call[page](t, orders+"?limit=2", "", http.StatusOK)
	last := call[page](t, orders+"?limit=2&after="+first.Next.String(), "", http.StatusOK)
	if len(first.Orders) != 2 || len(last.Orders) != 2 || last.Next != nil || last.Orders[0].ID.Compare(first.Orders[1].ID) <= 0 {
		t.Errorf("pages %+v and %+v", first, last)
	}
}

func TestTenantsSeeOnlyTheirOwnOrders(t *testing.T) {
	t.Parallel()
	url := serve(t)
	ours, theirs := url+newOrg(t, url), url+newOrg(t, url)
	own, foreign := call[order](t, ours, tea, http.StatusCreated), call[order](t, theirs, tea, http.StatusCreated)

	call[struct{}](t, ours+"/"+foreign.ID.String(), "", http.StatusNotFound)
	call[struct{}](t, ours, replacing(foreign.ID), http.StatusUnprocessableEntity)
	for _, p := range []page{
		call[page](t, ours, "", http.StatusOK),
		call[page](t, ours+"/lookup", fmt.Sprintf("[%q, %q]", own.ID, foreign.ID), http.StatusOK),
	} {
		if len(p.Orders) != 1 || p.Orders[0].ID != own.ID {
			t.Errorf("got %+v, want only %v", p, own.ID)
		}
	}
}

func TestBadRequests(t *testing.T) {
	t.Parallel()
	url := serve(t)
	orders := newOrg(t, url)
	noOrder, noOrg := snowflake.MustKeyOf[store.Order](1), snowflake.MustKeyOf[store.Org](1)
	for _, c := range []struct {
		path, body string
		status     int
		reason     string
	}{
		{orders + "/" + noOrder.String(), "", http.StatusNotFound, "no such order"},
		{orders + "/" + noOrg.String(), "", http.StatusBadRequest, "want ord_"},
		{orders + "/1", "", http.StatusBadRequest, "want ord_"},
		{orders + "?after=0", "", http.StatusBadRequest, "want ord_"},
		{orders + "?limit=0", "", http.StatusBadRequest, "limit"},
		{orders + "/lookup", `[1]`, http.StatusBadRequest, "want ord_"},
		{orders + "/lookup", `[""]`, http.StatusBadRequest, "none empty"},
		{orders + "/lookup", `[null]`, http.StatusBadRequest, "none empty"},
		{orders, replacing(""), http.StatusBadRequest, "not empty text"},
		{orders, `{"item": "tea"}`, http.StatusBadRequest, "quantity"},
		{orders, replacing(noOrder), http.StatusUnprocessableEntity, "does not exist"},
		{"/orgs", `{}`, http.StatusBadRequest, "name"},
		{"/orgs/" + noOrder.String() + "/orders", "", http.StatusBadRequest, "want org_"},
		{"/orgs/" + noOrg.String() + "/orders", tea, http.StatusNotFound, "no such organisation"},
	} {
		if got := call[map[string]string](t, url+c.path, c.body, c.status); !strings.Contains(got["error"], c.reason) {
			t.Errorf("%s %s: got %v, want %q", c.path, c.body, got, c.reason)
		}
	}
}

// These two need no database: a fake provider stands in.

func TestCreatedComesFromTheID(t *testing.T) {
	now := time.Date(2030, 5, 17, 12, 0, 0, 0, time.UTC)
	ids, err := idprovider.NewFake(idprovider.FakeConfig{Now: func() time.Time { return now }})
	if err != nil {
		t.Fatal(err)
	}
	now = now.Add(time.Hour)
	got := api{ids: ids}.present(store.Order{ID: snowflake.MustKeyOf[store.Order](ids.MustNext())})
	if !got.Created.Equal(now) {
		t.Errorf("created %v, want %v", got.Created, now)
	}
}

func TestReadiness(t *testing.T) {
	ids, err := idprovider.NewFake(idprovider.FakeConfig{})
	if err != nil {
		t.Fatal(err)
	}
	server := httptest.NewServer(newAPI(nil, ids))
	defer server.Close()
	call[struct{}](t, server.URL+"/readyz", "", http.StatusOK)
	if err := ids.Close(); err != nil {
		t.Fatal(err)
	}
	call[struct{}](t, server.URL+"/readyz", "", http.StatusServiceUnavailable)
	call[struct{}](t, server.URL+"/orgs/"+snowflake.MustKeyOf[store.Org](1).String()+"/orders", tea, http.StatusServiceUnavailable)
}
