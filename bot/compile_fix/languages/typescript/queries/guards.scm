((comment) @suppression
  (#match? @suppression "^/[/*]+\\s*(@ts-(ignore|expect-error|nocheck)|(es|ox)lint-disable|biome-ignore)"))
((member_expression) @skipped_test (#match? @skipped_test "^(it|test|describe|suite)\\.(skip|todo|only)$"))
((call_expression function: (identifier) @_name) @skipped_test (#any-of? @_name "xit" "xtest" "xdescribe"))
(override_modifier) @compiler_check
(if_statement condition: (parenthesized_expression (false))) @disabled_code

((method_definition name: (_) @_name body: (_) @_body) @empty_function
  (#not-eq? @_name "constructor") (#match? @_body "^\\{\\s*\\}$"))
(throw_statement) @abort
((catch_clause body: (_) @_body) @empty_handler (#match? @_body "^\\{(\\s|//[^\\n]*|/\\*[^*]*\\*/)*\\}$"))
(catch_clause) @handler
(ambient_declaration) @ambient_declaration

((predefined_type) @unsafe_cast (#eq? @unsafe_cast "any"))
((as_expression (predefined_type) @_type) @unsafe_cast (#eq? @_type "never"))
((as_expression (as_expression (predefined_type) @_type)) @unsafe_cast (#eq? @_type "unknown"))
(non_null_expression) @type_assertion
[(as_expression (_) (_)) (index_signature) (property_signature "?") (optional_chain)] @cast

(expression_statement (unary_expression operator: "void")) @discard
(expression_statement . (identifier) .) @discard
(switch_default) @catch_all

((expression_statement (call_expression) @assertion) (#match? @assertion "^(expect\\(|assert\\b)"))
((call_expression function: (identifier) @assertion) (#any-of? @assertion "it" "test"))
[(lexical_declaration) (variable_declaration)] @declaration
[(variable_declarator name: (identifier) @variable) (required_parameter pattern: (identifier) @variable)]
