package cli

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/metrostate-io/metrostate/contract"
	"github.com/metrostate-io/metrostate/graph/libraries"
	"github.com/metrostate-io/metrostate/schemas"
	"github.com/metrostate-io/metrostate/schemas/render"
)

func schemaCommand() *cobra.Command {
	var entity bool
	var path string
	cmd := &cobra.Command{
		Use:   "schema [graph|catalogue|UNIT|ENTITY]",
		Short: "Print a JSON Schema, or the catalogue of units",
		Long: `Print the JSON Schema of graph.yaml (the default), of a unit's args and secrets, or of an entity.
The catalogue lists every unit and entity. All include the libraries of the graph in the current directory.`,
		Example: `  metrostate schema > graph.schema.json
  metrostate schema metropolis.node-approval
  metrostate schema --entity network.l3-endpoint`,
		Args: cobra.MaximumNArgs(1),
		ValidArgsFunction: func(_ *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
			if len(args) > 0 {
				return nil, cobra.ShellCompDirectiveNoFileComp
			}
			// Pressing Tab must not start a program that a project names.
			files, _ := render.Files(schemas.Library())
			return slices.Sorted(maps.Keys(schemasByName(files, entity))), cobra.ShellCompDirectiveNoFileComp
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			files, err := projectSchemas(path)
			if err != nil {
				return err
			}
			named := schemasByName(files, entity)
			names := slices.Sorted(maps.Keys(named))
			if len(args) == 0 && entity {
				return fmt.Errorf("--entity needs an id: one of %s", strings.Join(names, ", "))
			}
			name := "graph"
			if len(args) > 0 {
				name = strings.ToLower(strings.TrimSpace(args[0]))
			}
			text, ok := named[name]
			if !ok {
				return fmt.Errorf("there is no schema %q; %s", name, contract.Suggest(name, names))
			}
			_, err = cmd.OutOrStdout().Write(text)
			return err
		},
	}
	cmd.Flags().BoolVar(&entity, "entity", false, "print the entity, where a unit has the same id")
	cmd.Flags().StringVar(&path, "graph", ".", "include the libraries of this graph `file` or directory")
	return cmd
}

// projectSchemas returns the files that describe the built-in units and, if there is a graph, those of its libraries.
func projectSchemas(path string) (map[string][]byte, error) {
	if _, err := os.Stat(path); err != nil {
		return nil, err
	}
	project, _ := libraries.Open("", graphPath(path)) // A graph that is being written has problems, and needs its schema most.
	defer project.Close()
	return project.Schemas()
}

// schemasByName keys the files by what the user types.
func schemasByName(files map[string][]byte, entity bool) map[string][]byte {
	named := map[string][]byte{}
	add := func(folder string) {
		for file, text := range files {
			if name, ok := strings.CutPrefix(file, folder); ok {
				named[strings.TrimSuffix(name, render.SchemaSuffix)] = text
			}
		}
	}
	if add("entities/"); !entity {
		add("units/")
		named["graph"], named["catalogue"] = files[render.GraphFile], files[render.CatalogueFile]
	}
	return named
}
