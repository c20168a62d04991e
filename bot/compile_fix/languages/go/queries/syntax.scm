[(interpreted_string_literal) (raw_string_literal) (rune_literal)] @string
[(true) (false) (nil) (iota)] @constant

(package_clause (package_identifier) @package)
(func_literal) @local
(function_declaration name: (_) @name body: (_)? @body) @symbol.function
(method_declaration
  receiver: (parameter_list (parameter_declaration type: [
    (type_identifier) @owner
    (generic_type type: (_) @owner)
    (pointer_type [(type_identifier) @owner (generic_type type: (_) @owner)])]))
  name: (_) @name
  body: (_)? @body) @symbol.function
(method_elem name: (_) @name) @symbol.function
[(type_spec name: (_) @name) (type_alias name: (_) @name)] @symbol.type
(field_declaration (field_identifier) @name) @symbol.field
[(const_spec (identifier) @name) (var_spec (identifier) @name)] @symbol.variable

(import_declaration) @import
(import_spec name: [(package_identifier) (blank_identifier)]? @import.alias path: (_) @import.module)
((import_spec name: (dot) path: (_) @import.module) (#set! name "*"))

((source_file (comment) @_constraint (package_clause)) @conditional (#match? @_constraint "^//go:build "))
