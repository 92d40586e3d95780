package cli

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/metrostate-io/metrostate/contract"
	"github.com/metrostate-io/metrostate/schemas"
)

func schemaCommand() *cobra.Command {
	var entity bool
	cmd := &cobra.Command{
		Use:   "schema [graph|catalogue|UNIT|ENTITY]",
		Short: "Print a JSON Schema, or the catalogue of units",
		Long: `Print the JSON Schema of graph.yaml (the default), of a unit's args and secrets, or of an entity.
The catalogue lists every unit and entity.`,
		Example: `  metrostate schema > graph.schema.json
  metrostate schema metropolis.node-approval
  metrostate schema --entity network.l3-endpoint`,
		Args: cobra.MaximumNArgs(1),
		ValidArgsFunction: func(_ *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
			if len(args) > 0 {
				return nil, cobra.ShellCompDirectiveNoFileComp
			}
			return schemaNames(entity), cobra.ShellCompDirectiveNoFileComp
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 && entity {
				return fmt.Errorf("--entity needs an id: one of %s", strings.Join(schemaNames(entity), ", "))
			}
			name := "graph"
			if len(args) > 0 {
				name = strings.ToLower(strings.TrimSpace(args[0]))
			}
			text, ok := findSchema(name, entity)
			if !ok {
				return fmt.Errorf("there is no schema %q; %s", name, contract.Suggest(name, schemaNames(entity)))
			}
			_, err := io.WriteString(cmd.OutOrStdout(), text)
			return err
		},
	}
	cmd.Flags().BoolVar(&entity, "entity", false, "print the entity, where a unit has the same id")
	return cmd
}

func findSchema(name string, entity bool) (string, bool) {
	switch text, isUnit := schemas.Units.Schema(name); {
	case entity:
	case isUnit:
		return text, true
	case name == "graph":
		return schemas.Graph(), true
	case name == "catalogue":
		return schemas.Catalogue(), true
	}
	return schemas.Entities.Schema(name)
}

func schemaNames(entity bool) []string {
	if entity {
		return schemas.Entities.IDs()
	}
	ids := append(schemas.Units.IDs(), schemas.Entities.IDs()...)
	slices.Sort(ids)
	return append([]string{"graph", "catalogue"}, slices.Compact(ids)...)
}
