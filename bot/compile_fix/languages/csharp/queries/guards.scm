([(preproc_pragma) (preproc_nullable)] @suppression (#match? @suppression "\\bdisable\\b"))
((attribute name: (_) @_name) @suppression (#match? @_name "SuppressMessage$"))
((attribute) @skipped_test (#match? @skipped_test "^Ignore\\b|\\bSkip\\s*="))
((modifier) @compiler_check (#eq? @compiler_check "override"))
((preproc_if) @disabled_code (#match? @disabled_code "^#\\s*if\\s+false\\b"))
(preproc_if) @conditional_code
(if_statement condition: (boolean_literal)) @disabled_code

([(throw_statement) (throw_expression)] @stub (#match? @stub "^throw\\s+new\\s+[\\w.]*NotImplemented"))
((method_declaration body: (_) @_body) @empty_function (#match? @_body "^\\{\\s*\\}$"))
[(throw_statement) (throw_expression)] @abort
(default_expression) @placeholder_value
((catch_clause body: (_) @_body) @empty_handler (#match? @_body "^\\{(\\s|//[^\\n]*|/\\*[^*]*\\*/)*\\}$"))
(catch_clause) @handler

((identifier) @unsafe_cast (#eq? @unsafe_cast "dynamic"))
((postfix_unary_expression) @unsafe_cast (#any-of? @unsafe_cast "null!" "default!"))
((cast_expression value: (cast_expression type: (_) @_name)) @unsafe_cast (#eq? @_name "object"))
(postfix_unary_expression "!") @type_assertion
(cast_expression) @cast

((assignment_expression left: _ @_target) @discard (#eq? @_target "_"))
(switch_expression_arm (discard)) @catch_all
(switch_section "default") @catch_all

((invocation_expression function: (_) @_name) @assertion (#match? @_name "^(\\w*Assert\\.|Debug\\.Assert$)"))
((attribute name: (_) @_name) @assertion (#any-of? @_name "Fact" "Theory" "Test" "TestMethod"))
(local_declaration_statement) @declaration
[(variable_declarator name: (identifier) @variable) (parameter name: (identifier) @variable)]
