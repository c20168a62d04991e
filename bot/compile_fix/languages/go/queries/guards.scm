((comment) @suppression (#match? @suppression "^//\\s*(nolint|lint:(file-)?ignore)"))
((comment) @disabled_code (#match? @disabled_code "^//\\s*(go:build|\\+build)\\s.*\\b(ignore|never|none|exclude)\\b"))
((comment) @conditional_code (#match? @conditional_code "^//\\s*(go:build|\\+build)\\s"))
; These standard packages have no side effect to import them for.
((import_spec name: (blank_identifier) path: (_) @_path) @suppression
  (#match? @_path "^.(bufio|bytes|context|errors|fmt|io|log|maps|math|os|reflect|regexp|slices|sort|strconv|strings|sync|time).$"))
(if_statement condition: (false)) @disabled_code
((selector_expression field: (field_identifier) @_name) @skipped_test (#any-of? @_name "Skip" "Skipf" "SkipNow"))

((call_expression function: (identifier) @_name) @abort (#eq? @_name "panic"))
((method_declaration parameters: (_ (_)) body: (_) @_body) @empty_function (#match? @_body "^\\{\\s*\\}$"))
((selector_expression operand: (identifier) @_name) @unsafe_cast (#eq? @_name "unsafe"))
(type_assertion_expression) @cast
((type_identifier) @cast (#eq? @cast "any"))
(field_declaration !name) @embedded_type

((assignment_statement left: (_) @_target) @discard (#match? @_target "^_(\\s*,\\s*_)*$"))
((var_spec) @discard (#match? @discard "^_\\s*="))
(import_spec name: (blank_identifier)) @discard
([(short_var_declaration left: (_) @_target right: (expression_list (call_expression)))
  (assignment_statement left: (_) @_target right: (expression_list (call_expression)))] @ignored_result
  (#match? @_target ",\\s*_$"))
([(function_declaration result: (_) @_result) (method_declaration result: (_) @_result)] @fallible_function
  (#match? @_result "\\berror\\)$"))
(default_case) @catch_all

((call_expression function: (selector_expression) @_name) @assertion (#match? @_name "^(assert|require)\\.|^t\\.(Error|Fatal)"))
[(short_var_declaration) (var_declaration) (const_declaration)] @declaration
[(short_var_declaration left: (expression_list (identifier) @variable))
 (var_spec name: (identifier) @variable)
 (parameter_declaration name: (identifier) @variable)]
