([(annotation) (file_annotation)] @suppression (#match? @suppression "^@(file:)?(Suppress|SuppressWarnings)\\b"))
([(annotation) (file_annotation)] @cast (#match? @cast "^@(file:)?OptIn\\b"))
((annotation) @skipped_test (#match? @skipped_test "^@(Disabled|Ignore)\\b"))
"override" @compiler_check
((if_expression condition: (_) @_condition) @disabled_code (#eq? @_condition "false"))

((call_expression . (identifier) @_name) @stub (#eq? @_name "TODO"))
((throw_expression) @stub (#match? @stub "^throw\\s+NotImplemented"))
((function_declaration (function_body) @_body) @empty_function (#match? @_body "^\\{\\s*\\}$"))
(explicit_delegation) @embedded_type
(throw_expression) @abort
((call_expression . (identifier) @_name) @abort (#eq? @_name "error"))
((catch_block (block) @_body) @empty_handler (#match? @_body "^\\{(\\s|//[^\\n]*|/\\*[^*]*\\*/)*\\}$"))
(catch_block) @handler

(unary_expression "!!") @type_assertion
(as_expression) @cast
((when_entry) @catch_all (#match? @catch_all "^else\\b"))

((call_expression . (identifier) @_name) @assertion (#match? @_name "^(assert([A-Z]|$)|fail$)"))
((annotation) @assertion (#eq? @assertion "@Test"))
(property_declaration) @declaration
[(variable_declaration (identifier) @variable) (parameter (identifier) @variable)]
