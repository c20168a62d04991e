[(string_literal) (multiline_string_literal) (character_literal)] @string
(interpolation) @interpolation
((identifier) @constant (#any-of? @constant "true" "false" "null"))

(package_header (qualified_identifier) @package)
[(block) (lambda_literal) (object_literal) (getter) (setter)] @local
(function_declaration name: (_) @name) @symbol.function
(function_declaration name: (_) @name (function_body (_) @body .)) @symbol.function
[(class_declaration name: (_) @name) (object_declaration name: (_) @name) (type_alias type: (_) @name)] @symbol.type
(source_file (property_declaration (variable_declaration (identifier) @name)) @symbol.variable)
(class_body (property_declaration (variable_declaration (identifier) @name)) @symbol.field)
(enum_class_body (property_declaration (variable_declaration (identifier) @name)) @symbol.field)
(class_parameter ["val" "var"] . (identifier) @name) @symbol.field
(enum_entry (identifier) @name) @symbol.enumerator @scope

(import (qualified_identifier)) @import
((import (qualified_identifier) @import.path (identifier)? @import.alias) @_statement (#not-match? @_statement "\\*;?$"))
((import (qualified_identifier) @import.module "*") (#set! name "*"))
