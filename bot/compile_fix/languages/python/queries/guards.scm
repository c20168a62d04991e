((comment) @suppression (#match? @suppression "#\\s*((type|pyright|ty): *ignore|mypy:|pyright: *(basic|report)|noqa)"))
((decorator) @suppression (#match? @suppression "\\bno_type_check$"))
((decorator) @skipped_test (#match? @skipped_test "\\b(skip|skipif|skipIf|xfail|expectedFailure)\\b"))
((decorator) @compiler_check (#match? @compiler_check "\\b(override|final)$"))
(function_definition return_type: (_) @compiler_check)
((if_statement condition: (_) @_condition) @disabled_code
  (#match? @_condition "^(False|0|not (\\w+\\.)?TYPE_CHECKING)$"))
(assert_statement . (false)) @abort

((raise_statement) @stub (#match? @stub "^raise\\s+NotImplemented"))
(function_definition body: (block . (pass_statement) .)) @empty_function
(raise_statement) @abort
(boolean_operator "or" right: [(integer) (string) (list) (dictionary)]) @placeholder_value
(except_clause (block . (pass_statement) .)) @empty_handler
(except_clause) @handler

((type [(identifier) (attribute)] @unsafe_cast) (#match? @unsafe_cast "^(\\w+\\.)?Any$"))
((call function: (_) @_name) @unsafe_cast (#match? @_name "^(\\w+\\.)?cast$") (#match? @unsafe_cast "\\(\\s*\"?(\\w+\\.)?Any\\b"))
((call function: (_) @_name) @type_assertion (#match? @_name "^(\\w+\\.)?cast$"))
((call function: (_) @_name) @cast (#any-of? @_name "getattr" "setattr"))

((assignment left: (identifier) @_target) @discard (#eq? @_target "_"))
((case_clause . (case_pattern) @_pattern) @catch_all (#eq? @_pattern "_"))

(assert_statement) @assertion
((call function: (attribute attribute: (identifier) @_name)) @assertion (#match? @_name "^assert"))
(assignment left: (identifier) @variable) @declaration
[(parameters (identifier) @variable) (typed_parameter (identifier) @variable)]
