package libraries

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/99designs/gqlgen/client"
	"github.com/99designs/gqlgen/graphql/handler"
	"github.com/99designs/gqlgen/graphql/handler/transport"
	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"
	"github.com/gin-gonic/gin"
	"github.com/go-playground/form/v4"
	"github.com/gofiber/fiber/v2"
	fiber3 "github.com/gofiber/fiber/v3"
	"github.com/google/go-querystring/query"
	"github.com/google/jsonschema-go/jsonschema"
	"github.com/gorilla/schema"
	invopop "github.com/invopop/jsonschema"
	"github.com/labstack/echo/v4"
	oapi "github.com/oapi-codegen/runtime"

	"github.com/pgsnow/pgsnow/examples/libraries/graph"
	"github.com/pgsnow/pgsnow/internal/test/must"
)

// read adds a way of reading that fills in the fields.
func (a *adapter[K]) read(f func(message, *fields[K]) error) {
	a.reads = append(a.reads, func(m message) (got fields[K], err error) {
		err = f(m, &got)
		return got, err
	})
}

func (a *adapter[K]) write(f func(fields[K]) (string, error)) { a.writes = append(a.writes, f) }

func (m message) values() url.Values { return url.Values{m.path: {m.text()}} }
func (m message) json() []byte       { return must.Get(json.Marshal(m.document())) }

// bracketed returns the path a.b.c as a[b][c].
func (m message) bracketed() string {
	return strings.Replace(strings.ReplaceAll(m.path, ".", "][")+"]", "]", "", 1)
}

// formRequest has the message in its path, its query, a header, a cookie and a form.
func (m message) formRequest() *http.Request {
	encoded := m.values().Encode()
	r := httptest.NewRequest(http.MethodPost, "/"+url.PathEscape(m.text())+"?"+encoded, strings.NewReader(encoded))
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	r.Header.Set(m.path, m.text())
	r.AddCookie(&http.Cookie{Name: m.path, Value: m.text()})
	return r
}

func (m message) jsonRequest() *http.Request {
	r := httptest.NewRequest(http.MethodPost, "/", bytes.NewReader(m.json()))
	r.Header.Set("Content-Type", "application/json")
	return r
}

// fiberRoute names its one parameter after the path, as far as a name can hold that.
func (m message) fiberRoute() string {
	return "/:" + strings.NewReplacer(".", "_", "-", "_").Replace(m.path) + "?"
}

func withFiber3[K either](t *testing.T, _ *scene) (a adapter[K]) {
	type binder = *fiber3.Bind
	add := func(request func(message) *http.Request, bind func(binder, any) error) {
		a.read(func(m message, got *fields[K]) error {
			err := errors.New("no route")
			app := fiber3.New(fiber3.Config{Immutable: true})
			app.Post(m.fiberRoute(), func(c fiber3.Ctx) error {
				err = bind(c.Bind(), got)
				return nil
			})
			must.OK(t, must.Get(app.Test(request(m), fiber3.TestConfig{})).Body.Close())
			return err
		})
	}
	for _, bind := range []func(binder, any) error{binder.URI, binder.Query, binder.Header, binder.Cookie, binder.Body} {
		add(message.formRequest, bind)
	}
	add(message.jsonRequest, binder.Body)
	return a
}

func withFiber2[K either](t *testing.T, _ *scene) (a adapter[K]) {
	add := func(request func(message) *http.Request, parse func(*fiber.Ctx, any) error) {
		a.read(func(m message, got *fields[K]) error {
			err := errors.New("no route")
			app := fiber.New(fiber.Config{Immutable: true})
			app.Post(m.fiberRoute(), func(c *fiber.Ctx) error {
				err = parse(c, got)
				return nil
			})
			must.OK(t, must.Get(app.Test(request(m), -1)).Body.Close())
			return err
		})
	}
	type ctx = *fiber.Ctx
	for _, parse := range []func(ctx, any) error{ctx.ParamsParser, ctx.QueryParser, ctx.ReqHeaderParser, ctx.CookieParser, ctx.BodyParser} {
		add(message.formRequest, parse)
	}
	add(message.jsonRequest, ctx.BodyParser)
	return a
}

func withEcho[K either](*testing.T, *scene) (a adapter[K]) {
	add := func(request func(message) *http.Request, bind func(echo.Context, any) error) {
		a.read(func(m message, got *fields[K]) error {
			c := echo.New().NewContext(request(m), httptest.NewRecorder())
			c.SetParamNames(m.path)
			c.SetParamValues(m.text())
			return bind(c, got)
		})
	}
	var b echo.DefaultBinder
	for _, bind := range []func(echo.Context, any) error{b.BindPathParams, b.BindQueryParams, b.BindHeaders, b.BindBody} {
		add(message.formRequest, bind)
	}
	add(message.jsonRequest, b.BindBody)
	return a
}

func withGin[K either](*testing.T, *scene) (a adapter[K]) {
	type ctx = *gin.Context
	add := func(request func(message) *http.Request, bind func(ctx, any) error) {
		a.read(func(m message, got *fields[K]) error {
			return bind(&gin.Context{Request: request(m), Params: gin.Params{{Key: m.path, Value: m.text()}}}, got)
		})
	}
	for _, bind := range []func(ctx, any) error{ctx.ShouldBindUri, ctx.ShouldBindQuery, ctx.ShouldBindHeader, ctx.ShouldBind} {
		add(message.formRequest, bind)
	}
	add(message.jsonRequest, ctx.ShouldBind)
	return a
}

// withOapi calls oapi-codegen's runtime as its generated servers and clients do.
func withOapi[K either](*testing.T, *scene) (a adapter[K]) {
	for _, explode := range []bool{true, false} {
		a.read(func(m message, got *fields[K]) error {
			return errors.Join(
				oapi.BindQueryParameterWithOptions("form", explode, m.path == "owner", "owner", m.values(), &got.Owner, oapi.BindQueryParameterOptions{}),
				oapi.BindQueryParameterWithOptions("form", explode, false, "manager", m.values(), &got.Manager, oapi.BindQueryParameterOptions{}))
		})
	}
	a.read(func(m message, got *fields[K]) error {
		return oapi.BindStyledParameterWithOptions("simple", "owner", m.text(), &got.Owner,
			oapi.BindStyledParameterOptions{ParamLocation: oapi.ParamLocationPath, Required: true})
	})
	a.write(func(f fields[K]) (string, error) {
		owner, ownerErr := oapi.StyleParamWithLocation("simple", false, "owner", oapi.ParamLocationPath, f.Owner)
		manager, managerErr := oapi.StyleParamWithLocation("form", true, "manager", oapi.ParamLocationQuery, *f.Manager)
		return owner + manager, errors.Join(ownerErr, managerErr)
	})
	return a
}

func withOapiForm[K either](*testing.T, *scene) (a adapter[K]) {
	a.read(func(m message, got *fields[K]) error {
		return oapi.BindForm(got, url.Values{m.bracketed(): {m.text()}}, nil, nil)
	})
	return a
}

func withDeepObject[K either](*testing.T, *scene) (a adapter[K]) {
	a.read(func(m message, got *fields[K]) error {
		m.path = "filter." + m.path
		return oapi.BindQueryParameterWithOptions("deepObject", true, true, "filter", url.Values{m.bracketed(): {m.text()}}, got, oapi.BindQueryParameterOptions{})
	})
	return a
}

func withHuma[K either](*testing.T, *scene) (a adapter[K]) {
	type params struct { // Huma takes no pointer here
		Owner   K `query:"owner"`
		Manager K `query:"manager"`
	}
	var bound fields[K]
	mux := http.NewServeMux()
	api := humago.New(mux, huma.DefaultConfig("Users", "1"))
	huma.Get(api, "/params", func(_ context.Context, in *params) (*struct{}, error) {
		bound = fields[K]{in.Owner, &in.Manager}
		return nil, nil
	})
	huma.Post(api, "/", func(_ context.Context, in *struct{ Body fields[K] }) (*struct{}, error) {
		bound = in.Body
		return nil, nil
	})
	serve := func(r *http.Request) (fields[K], error) {
		answer := httptest.NewRecorder()
		if mux.ServeHTTP(answer, r); answer.Code != http.StatusNoContent {
			return fields[K]{}, errors.New(answer.Body.String())
		}
		return bound, nil
	}
	a.reads = append(a.reads,
		func(m message) (fields[K], error) { return serve(m.jsonRequest()) },
		func(m message) (fields[K], error) {
			return serve(httptest.NewRequest(http.MethodGet, "/params?"+m.values().Encode(), nil))
		})
	return a
}

// resolver answers with the key that it is given, and keeps that as a *key or an *of.
type resolver struct{ given any }

func (r *resolver) Query() graph.QueryResolver { return r }

func (r *resolver) Key(_ context.Context, owner *key) (*key, error) {
	r.given = owner
	return owner, nil
}

func (r *resolver) Of(_ context.Context, owner *of) (*of, error) {
	r.given = owner
	return owner, nil
}

func withGqlgen[K either](*testing.T, *scene) (a adapter[K]) {
	var r resolver
	server := handler.New(graph.NewExecutableSchema(graph.Config{Resolvers: &r}))
	server.AddTransport(transport.POST{})
	text := "query($owner: UserID) { key(owner: $owner) }"
	if _, isOf := any(new(K)).(*of); isOf {
		text = "query($owner: UserOf) { of(owner: $owner) }"
	}
	ask := func(owner any) (answer map[string]string, err error) {
		err = client.New(server).Post(text, &answer, client.Var("owner", owner))
		return answer, err
	}
	a.read(func(m message, got *fields[K]) error {
		_, err := ask(cmp.Or(m.document()["owner"], m.document()["manager"]))
		got.Manager, _ = r.given.(*K)
		return err
	})
	a.write(func(f fields[K]) (string, error) {
		owner, ownerErr := ask(f.Owner)
		manager, managerErr := ask(f.Manager)
		return fmt.Sprint(owner, manager), errors.Join(ownerErr, managerErr)
	})
	return a
}

func withGorilla[K either](*testing.T, *scene) (a adapter[K]) {
	a.read(func(m message, got *fields[K]) error { return schema.NewDecoder().Decode(got, m.values()) })
	a.write(func(f fields[K]) (string, error) {
		values := url.Values{}
		err := schema.NewEncoder().Encode(f, values)
		return values.Encode(), err
	})
	return a
}

func withForm[K either](*testing.T, *scene) (a adapter[K]) {
	a.read(func(m message, got *fields[K]) error { return form.NewDecoder().Decode(got, m.values()) })
	a.write(func(f fields[K]) (string, error) {
		values, err := form.NewEncoder().Encode(f)
		return values.Encode(), err
	})
	return a
}

func withQuerystring[K either](*testing.T, *scene) (a adapter[K]) {
	a.write(func(f fields[K]) (string, error) {
		values, err := query.Values(f)
		return values.Encode(), err
	})
	return a
}

// withSchema reads JSON that passes a generated schema.
func withSchema[K either](generated *jsonschema.Schema) (a adapter[K]) {
	resolved := must.Get(generated.Resolve(nil))
	a.read(func(m message, got *fields[K]) error {
		return cmp.Or(resolved.Validate(m.document()), json.Unmarshal(m.json(), got))
	})
	return a
}

func withJSONSchema[K either](*testing.T, *scene) adapter[K] {
	return withSchema[K](must.Get(jsonschema.For[fields[K]](nil)))
}

func withInvopop[K either](t *testing.T, _ *scene) adapter[K] {
	reflector := invopop.Reflector{Anonymous: true, DoNotReference: true} // the name of fields[K] is no valid reference
	var generated jsonschema.Schema
	must.OK(t, json.Unmarshal(must.Get(json.Marshal(reflector.Reflect(fields[K]{}))), &generated))
	return withSchema[K](&generated)
}

// expect makes a request, a POST if there is a body, and checks the answer's status and a part of its text.
func expect(t *testing.T, handler http.Handler, target, body string, status int, part string) {
	t.Helper()
	method, content := http.MethodGet, io.Reader(nil)
	if body != "" {
		method, content = http.MethodPost, strings.NewReader(body)
	}
	request, answer := httptest.NewRequest(method, target, content), httptest.NewRecorder()
	request.Header.Set("Content-Type", "application/json")
	handler.ServeHTTP(answer, request)
	if answer.Code != status || !strings.Contains(answer.Body.String(), part) {
		t.Errorf("%s %s %s: %d %s; want %d with %s", method, target, body, answer.Code, answer.Body, status, part)
	}
}
