[(string) (template_string) (regex)] @string
(template_substitution) @interpolation
[(true) (false) (null) (undefined)] @constant

[(arrow_function) (function_expression) (class_static_block) (object) (type_annotation) (type_arguments)] @local
[(if_statement) (for_statement) (for_in_statement) (while_statement) (try_statement) (switch_statement)] @local
[
  (function_declaration name: (_) @name body: (_) @body)
  (generator_function_declaration name: (_) @name body: (_) @body)
  (method_definition name: (_) @name body: (_) @body)
  (function_signature name: (_) @name)
  (method_signature name: (_) @name)
  (abstract_method_signature name: (_) @name)
  (public_field_definition name: (_) @name value: (arrow_function body: (_) @body))
  (lexical_declaration (variable_declarator
    name: (identifier) @name
    value: [(arrow_function body: (_) @body) (function_expression body: (_) @body)]))
] @symbol.function
[
  (class_declaration name: (_) @name) (abstract_class_declaration name: (_) @name)
  (interface_declaration name: (_) @name) (type_alias_declaration name: (_) @name) (enum_declaration name: (_) @name)
] @symbol.type
[
  (public_field_definition name: (_) @name)
  (property_signature name: (_) @name)
  (required_parameter [(accessibility_modifier) "readonly"] pattern: (identifier) @name)
  (optional_parameter [(accessibility_modifier) "readonly"] pattern: (identifier) @name)
] @symbol.field
(enum_body [(property_identifier) @name (enum_assignment name: (_) @name)] @symbol.enumerator)
(_ (variable_declarator name: [
  (identifier) @name
  (array_pattern (identifier) @name)
  (object_pattern [(shorthand_property_identifier_pattern) @name (pair_pattern value: (identifier) @name)])
])) @symbol.variable
(internal_module name: (_) @name) @symbol.namespace

(import_statement) @import
(import_statement . (string) @import.module)
(import_require_clause (identifier) @import.alias source: (_) @import.module)
(import_statement (import_clause (namespace_import (identifier) @import.alias)) source: (_) @import.module)
((import_statement (import_clause (identifier) @import.alias) source: (_) @import.module) (#set! name "default"))
(import_statement
  (import_clause (named_imports (import_specifier name: (_) @import.name alias: (_)? @import.alias)))
  source: (_) @import.module)
