package promises_test

import (
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/pgsnow/pgsnow/internal/test/pgtest"
	"github.com/pgsnow/pgsnow/internal/test/promises"
)

const module = "github.com/pgsnow/pgsnow"

func TestGoAPI(t *testing.T) {
	pgtest.NotShort(t)
	t.Parallel()
	promises.Keep(t, "testdata/go-api.txt", append(moduleAPI(t, "../../.."), moduleAPI(t, "../../../pgsnowgorm")...))
}

// moduleAPI lists what the public packages of the module in dir export.
func moduleAPI(t *testing.T, dir string) []string {
	var public []string
	for _, path := range goList(t, dir, "-f", `{{if and .GoFiles (ne .Name "main")}}{{.ImportPath}}{{end}}`, "./...") {
		if !strings.Contains(path, "/internal") {
			public = append(public, path)
		}
	}
	exports := map[string]string{}
	for _, line := range goList(t, dir, append([]string{"-export", "-deps", "-f", "{{.ImportPath}}={{.Export}}"}, public...)...) {
		path, file, _ := strings.Cut(line, "=")
		exports[path] = file
	}
	compiled := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) { return os.Open(exports[path]) })
	var features []string
	for _, path := range public {
		pkg, err := compiled.Import(path)
		if err != nil {
			t.Fatal(err)
		}
		for _, name := range pkg.Scope().Names() {
			if obj := pkg.Scope().Lookup(name); obj.Exported() {
				for _, feature := range describe(obj) {
					features = append(features, strings.TrimPrefix(path, module+"/")+": "+feature)
				}
			}
		}
	}
	return features
}

func goList(t *testing.T, dir string, args ...string) []string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "go", append([]string{"list", "-C", dir}, args...)...)
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatal(err)
	}
	return strings.FieldsFunc(string(out), func(r rune) bool { return r == '\n' })
}

// describe lists what a program can rely on about obj. A compatible change only adds lines.
func describe(obj types.Object) []string {
	show := func(typ types.Type) string {
		if sig, ok := typ.(*types.Signature); ok && sig.TypeParams() == nil {
			typ = types.NewSignatureType(nil, nil, nil, unnamed(sig.Params()), unnamed(sig.Results()), sig.Variadic())
		}
		return strings.ReplaceAll(types.TypeString(typ, types.RelativeTo(obj.Pkg())), module+"/", "")
	}
	name, typ := obj.Name(), obj.Type()
	switch obj := obj.(type) {
	case *types.Const:
		return []string{fmt.Sprintf("const %s %s = %s", name, show(typ), obj.Val().ExactString())}
	case *types.Var:
		return []string{"var " + name + " " + show(typ)}
	case *types.Func:
		return []string{"func " + name + strings.TrimPrefix(show(typ), "func")}
	}

	var lines []string
	switch under := typ.Underlying().(type) {
	case *types.Interface: // one line, since a further method breaks those who implement it
		var methods []string
		for m := range under.Methods() {
			methods = append(methods, m.Name()+strings.TrimPrefix(show(m.Type()), "func"))
		}
		return []string{fmt.Sprintf("type %s interface { %s }", name, strings.Join(methods, "; "))}
	case *types.Struct:
		lines = append(lines, "type "+name+" struct")
		for f := range under.Fields() {
			if f.Exported() {
				lines = append(lines, fmt.Sprintf("field %s.%s %s", name, f.Name(), show(f.Type())))
			}
		}
		if len(lines) > 1 && types.Comparable(typ) { // handles, with no exported field, are used by pointer
			lines = append(lines, "type "+name+" is comparable")
		}
	default:
		lines = append(lines, "type "+name+" "+show(under))
	}
	onValue := types.NewMethodSet(typ)
	for m := range types.NewMethodSet(types.NewPointer(typ)).Methods() {
		if f := m.Obj(); f.Exported() {
			receiver := "*" + name
			if onValue.Lookup(f.Pkg(), f.Name()) != nil {
				receiver = name
			}
			lines = append(lines, fmt.Sprintf("method (%s) %s%s", receiver, f.Name(), strings.TrimPrefix(show(f.Type()), "func")))
		}
	}
	return lines
}

func unnamed(tuple *types.Tuple) *types.Tuple {
	var vars []*types.Var
	for v := range tuple.Variables() {
		vars = append(vars, types.NewParam(token.NoPos, nil, "", v.Type()))
	}
	return types.NewTuple(vars...)
}
