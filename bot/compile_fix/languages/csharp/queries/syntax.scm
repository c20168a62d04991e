[
  (string_literal) (verbatim_string_literal) (raw_string_literal) (interpolated_string_expression) (character_literal)
] @string
(interpolation) @interpolation
["true" "false" (null_literal)] @constant

(file_scoped_namespace_declaration name: (_) @package)
[(block) (lambda_expression)] @local
[
  (method_declaration name: (_) @name body: [(block) @body (arrow_expression_clause (_) @body)]?)
  (constructor_declaration name: (_) @name body: [(block) @body (arrow_expression_clause (_) @body)]?)
] @symbol.function
[
  (class_declaration name: (_) @name) (struct_declaration name: (_) @name) (interface_declaration name: (_) @name)
  (record_declaration name: (_) @name) (enum_declaration name: (_) @name) (delegate_declaration name: (_) @name)
] @symbol.type
[
  (field_declaration (variable_declaration (variable_declarator name: (_) @name)))
  (event_field_declaration (variable_declaration (variable_declarator name: (_) @name)))
  (property_declaration name: (_) @name)
  (event_declaration name: (_) @name)
] @symbol.field
(record_declaration (parameter_list (parameter name: (_) @name) @symbol.field))
(enum_member_declaration name: (_) @name) @symbol.enumerator
(namespace_declaration name: (_) @name) @symbol.namespace

(using_directive) @import
(using_directive name: (_) @import.alias (_) @import.path .)
((using_directive !name (_) @import.module .) (#set! name "*"))
