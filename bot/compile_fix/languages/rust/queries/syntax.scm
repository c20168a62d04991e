[(string_literal) (raw_string_literal) (char_literal)] @string
["true" "false"] @constant

[(closure_expression) (block)] @local
(impl_item type: [
  (type_identifier) @name
  (primitive_type) @name
  (scoped_type_identifier name: (_) @name)
  (generic_type type: [(type_identifier) @name (scoped_type_identifier name: (_) @name)])
  (reference_type type: [(type_identifier) @name (generic_type type: (type_identifier) @name)])]) @scope
(function_item name: (_) @name body: (_) @body) @symbol.function
(function_signature_item name: (_) @name) @symbol.function
[
  (struct_item name: (_) @name) (enum_item name: (_) @name) (union_item name: (_) @name)
  (trait_item name: (_) @name) (type_item name: (_) @name) (associated_type name: (_) @name)
] @symbol.type
(field_declaration name: (_) @name) @symbol.field
(enum_variant name: (_) @name) @symbol.enumerator @scope
[(const_item name: (_) @name) (static_item name: (_) @name)] @symbol.variable
(macro_definition name: (_) @name) @symbol.macro
(mod_item name: (_) @name) @symbol.namespace

[(use_declaration) (extern_crate_declaration)] @import
(extern_crate_declaration name: (_) @import.module alias: (_)? @import.alias)
(use_declaration argument: [(identifier) (scoped_identifier)] @import.path)
(use_list [(identifier) (scoped_identifier) (self)] @import.path)
(use_as_clause path: (_) @import.path alias: (_) @import.alias)
(use_wildcard) @import.path
(scoped_use_list path: (_) @import.prefix list: (_) @import.group)

((attribute_item (attribute . (identifier) @_attribute)) . (attribute_item)* . (_) @conditional (#eq? @_attribute "cfg"))
