((attribute (identifier) @_name) @suppression (#any-of? @_name "allow" "expect"))
((attribute (identifier) @_name) @suppression (#eq? @_name "cfg_attr") (#match? @suppression "\\b(allow|expect)\\("))
((attribute (identifier) @_name) @skipped_test (#any-of? @_name "ignore" "should_panic"))
((attribute) @disabled_code (#match? @disabled_code "^cfg\\((any\\(\\)|false|FALSE|not\\(all\\(\\)\\))\\)$"))
((attribute (identifier) @_name) @conditional_code (#eq? @_name "cfg"))
(if_expression condition: (boolean_literal)) @disabled_code

((macro_invocation macro: (identifier) @_name) @stub (#any-of? @_name "todo" "unimplemented"))
((macro_invocation macro: (identifier) @_name) @abort (#any-of? @_name "panic" "unreachable"))
((function_item body: (_) @_body) @empty_function (#match? @_body "^\\{\\s*\\}$"))
((loop_expression) @stub (#match? @stub "^loop\\s*\\{\\s*\\}$"))
((call_expression function: (field_expression field: (field_identifier) @_name)) @abort (#any-of? @_name "unwrap" "expect"))
((call_expression function: (scoped_identifier) @_name) @placeholder_value (#match? @_name "::default$"))

((identifier) @unsafe_cast (#any-of? @unsafe_cast "transmute" "transmute_copy" "zeroed"))
(impl_item "unsafe") @unsafe_cast
[(unsafe_block) (type_cast_expression)] @cast
((scoped_identifier) @cast (#match? @cast "Box::leak$"))

(let_declaration "_" value: (_)) @discard
((expression_statement (assignment_expression left: _ @_target)) @discard (#eq? @_target "_"))
((expression_statement (call_expression) @_call) @discard (#match? @_call "^drop\\(&?\\w+\\)$|\\.ok\\(\\)$"))
((match_arm pattern: (match_pattern) @_pattern) @catch_all (#eq? @_pattern "_"))

(mod_item !body) @module_declaration
((macro_invocation macro: (identifier) @_name) @assertion (#match? @_name "^(debug_)?assert"))
((attribute) @assertion (#match? @assertion "^(\\w+::)?test$"))
(let_declaration) @declaration
[(let_declaration pattern: (identifier) @variable) (parameter pattern: (identifier) @variable)]
