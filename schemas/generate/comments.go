package generate

import (
	"cmp"
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/tools/go/packages"

	"github.com/metrostate-io/metrostate/contract"
)

// comments reads doc comments from source, a package at a time. It gathers its problems, to report them together.
type comments struct {
	packages map[string]map[string]*declaration // by import path, then type name
	problems map[string]error
}

// A declaration is what the source says about a type.
type declaration struct {
	doc    string
	fields map[string]string // each field's comment
	names  map[string]string // each field's name in a graph or in JSON
}

func newComments() *comments {
	return &comments{packages: map[string]map[string]*declaration{}, problems: map[string]error{}}
}

func (c *comments) err() error {
	var errs []error
	for _, key := range slices.Sorted(maps.Keys(c.problems)) {
		errs = append(errs, c.problems[key])
	}
	return errors.Join(errs...)
}

func (c *comments) ofType(symbol string) string {
	return c.require(symbol, c.typeComment(symbol))
}

func (c *comments) typeComment(symbol string) string {
	d, name := c.find(symbol)
	return describe(d.doc, name, nil, nil)
}

func (c *comments) ofProperty(p contract.Property) string {
	owner, field := cutName(p.Symbol)
	d, _ := c.find(owner)
	return c.require(p.Symbol, describe(d.fields[field], field, p.Type.Enum, d.names))
}

func (c *comments) require(symbol, description string) string {
	if description == "" {
		c.problems[symbol] = fmt.Errorf("%s needs a doc comment, which becomes its description", symbol)
	}
	return description
}

var typeArguments = regexp.MustCompile(`\[.*\]`)

// cutName splits a symbol at its last dot, as an import path has dots of its own.
func cutName(symbol string) (owner, name string) {
	symbol = typeArguments.ReplaceAllString(symbol, "")
	dot := strings.LastIndexByte(symbol, '.')
	return symbol[:max(0, dot)], symbol[dot+1:]
}

func (c *comments) find(typeSymbol string) (d *declaration, name string) {
	path, name := cutName(typeSymbol)
	if c.packages[path] == nil {
		c.packages[path] = map[string]*declaration{}
		if err := readPackage(path, c.packages[path]); err != nil {
			c.problems[path] = fmt.Errorf("reading the source of package %q: %w", path, err)
		}
	}
	return cmp.Or(c.packages[path][name], &declaration{}), name
}

func readPackage(path string, into map[string]*declaration) error {
	if path == "main" || path == "" {
		return errors.New("units and entities must be named types in a package that can be imported")
	}
	loaded, err := packages.Load(&packages.Config{Mode: packages.NeedName | packages.NeedFiles}, path)
	if err != nil {
		return err
	}
	for _, p := range loaded {
		if len(p.Errors) > 0 {
			return p.Errors[0]
		}
		for _, name := range p.GoFiles {
			file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.ParseComments|parser.SkipObjectResolution)
			if err != nil {
				return err
			}
			for _, decl := range file.Decls {
				if group, ok := decl.(*ast.GenDecl); ok && group.Tok == token.TYPE {
					for _, spec := range group.Specs {
						into[spec.(*ast.TypeSpec).Name.Name] = readType(group, spec.(*ast.TypeSpec))
					}
				}
			}
		}
	}
	return nil
}

func readType(group *ast.GenDecl, spec *ast.TypeSpec) *declaration {
	d := &declaration{doc: cmp.Or(spec.Doc, group.Doc).Text(), fields: map[string]string{}, names: map[string]string{}}
	structure, ok := spec.Type.(*ast.StructType)
	if !ok {
		return d
	}
	for _, field := range structure.Fields.List {
		if field.Tag == nil {
			continue
		}
		text, _ := strconv.Unquote(field.Tag.Value) // The parser has checked the literal.
		tag := reflect.StructTag(text)
		for _, name := range field.Names {
			d.fields[name.Name] = cmp.Or(field.Doc, field.Comment).Text()
			d.names[name.Name], _, _ = strings.Cut(cmp.Or(tag.Get("unit"), tag.Get("json")), ",")
		}
	}
	return d
}
