[(string_literal) (character_literal)] @string
[(true) (false) (null_literal)] @constant

(package_declaration [(identifier) (scoped_identifier)] @package)
[(block) (lambda_expression) (object_creation_expression)] @local
[
  (method_declaration name: (_) @name body: (_)? @body)
  (constructor_declaration name: (_) @name body: (_) @body)
  (compact_constructor_declaration name: (_) @name body: (_) @body)
  (annotation_type_element_declaration name: (_) @name)
] @symbol.function
[
  (class_declaration name: (_) @name) (interface_declaration name: (_) @name) (enum_declaration name: (_) @name)
  (record_declaration name: (_) @name) (annotation_type_declaration name: (_) @name)
] @symbol.type
[
  (field_declaration (variable_declarator name: (_) @name))
  (constant_declaration (variable_declarator name: (_) @name))
] @symbol.field
(record_declaration parameters: (_ (formal_parameter name: (_) @name) @symbol.field))
(enum_constant name: (_) @name) @symbol.enumerator @scope

(import_declaration) @import
(import_declaration [(identifier) (scoped_identifier)] @import.path .)
((import_declaration [(identifier) (scoped_identifier)] @import.module (asterisk)) (#set! name "*"))
