(string) @string
(interpolation) @interpolation
[(true) (false) (none)] @constant

(function_definition name: (_) @name body: (_) @body) @symbol.function
[(class_definition name: (_) @name) (type_alias_statement left: (_ [(identifier) @name (generic_type . (_) @name)]))] @symbol.type
(class_definition body: (_ (expression_statement (assignment left: (identifier) @name) @symbol.field)))
(assignment left: [(identifier) @name (pattern_list (identifier) @name)]) @symbol.variable
; An attribute of `self` belongs to the class, although it is assigned inside a method.
((assignment left: (attribute object: (identifier) @_object attribute: (_) @name)) @symbol.field
  (#eq? @_object "self")
  (#set! nonlocal))

[(import_statement) (import_from_statement) (future_import_statement)] @import
(import_statement [(dotted_name) @import.module (aliased_import name: (_) @import.module alias: (_) @import.alias)])
(import_from_statement
  module_name: (_) @import.module
  [(dotted_name) @import.name (wildcard_import) @import.name (aliased_import name: (_) @import.name alias: (_) @import.alias)])
(future_import_statement "__future__" @import.module (dotted_name) @import.name)
