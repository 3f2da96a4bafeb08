package spill

import "cmp"

// ToolNames are the names by which a model knows the tools. Notices use them to
// say what to call next. An empty field means the usual name.
type ToolNames struct {
	Read, Grep, List string // read_spill, grep_spill and list_spills
	Query            string // query_spill, from package query
}

func (n ToolNames) withDefaults() ToolNames {
	return ToolNames{
		Read:  cmp.Or(n.Read, "read_spill"),
		Grep:  cmp.Or(n.Grep, "grep_spill"),
		List:  cmp.Or(n.List, "list_spills"),
		Query: cmp.Or(n.Query, "query_spill"),
	}
}

// ToolNames returns the names that the store's notices and tools use. None is empty.
func (s *Store) ToolNames() ToolNames { return s.toolNames }

// WithToolNames returns a store whose notices and tools use other names, for a
// host that already has a tool with one of the usual ones. It is cheap, and the
// two stores hold the same spills.
func (s *Store) WithToolNames(names ToolNames) *Store {
	view := *s
	view.toolNames = names.withDefaults()
	return &view
}
