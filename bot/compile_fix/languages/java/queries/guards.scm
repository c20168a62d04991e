([(annotation name: (_) @_name) (marker_annotation name: (_) @_name)] @suppression
  (#match? @_name "\\b(SuppressWarnings|SuppressFBWarnings|SneakyThrows)$"))
([(annotation name: (_) @_name) (marker_annotation name: (_) @_name)] @skipped_test (#match? @_name "\\b(Disabled|Ignore)$"))
((marker_annotation name: (_) @_name) @compiler_check (#any-of? @_name "Override" "Deprecated" "FunctionalInterface"))
(if_statement condition: (parenthesized_expression (false))) @disabled_code

((throw_statement (object_creation_expression type: (_) @_name)) @stub (#match? @_name "NotImplemented"))
((method_declaration body: (_) @_body) @empty_function (#match? @_body "^\\{\\s*\\}$"))
(throw_statement) @abort
[(return_statement (null_literal)) (argument_list (null_literal))] @placeholder_value
((catch_clause body: (_) @_body) @empty_handler (#match? @_body "^\\{(\\s|//[^\\n]*|/\\*[^*]*\\*/)*\\}$"))
(catch_clause) @handler

((cast_expression value: (cast_expression type: (_) @_name)) @unsafe_cast (#eq? @_name "Object"))
((method_invocation name: (identifier) @_name) @unsafe_cast (#eq? @_name "setAccessible"))
(cast_expression) @cast
(switch_label "default") @catch_all

((method_invocation name: (identifier) @_name) @assertion (#match? @_name "^(assert[A-Z]|verify$|fail$)"))
((marker_annotation name: (_) @_name) @assertion (#eq? @_name "Test"))
(assert_statement) @assertion
(local_variable_declaration) @declaration
[(variable_declarator name: (identifier) @variable) (formal_parameter name: (identifier) @variable)]
