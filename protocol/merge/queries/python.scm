(function_definition name: (_) @name) @definition
(class_definition name: (_) @name) @definition
(type_alias_statement left: (type [(identifier) @name (generic_type (identifier) @name)])) @definition
(expression_statement
  (assignment left: [(identifier) @name (pattern_list (identifier) @name)])) @assignment

[(import_statement) (import_from_statement) (future_import_statement)] @import
(import_statement name: (dotted_name . (identifier) @name) @detail) @import
(import_from_statement name: (dotted_name) @name @entry)
(future_import_statement name: (dotted_name) @name) @import
(aliased_import alias: (_) @name) @entry

(pair key: (_) @name) @entry
(keyword_argument name: (_) @name) @entry
(dictionary_splat) @entry
(list (_) @entry)
(set (_) @entry)
(tuple (_) @entry)

(block . (expression_statement (string (string_content) @prose)))
(module . (comment)* . (expression_statement (string (string_content) @prose)))
