(function_declaration name: (_) @name) @definition
(generator_function_declaration name: (_) @name) @definition
(class_declaration name: (_) @name) @definition
(method_definition "static"? @detail ["get" "set"]? @detail name: (_) @name) @definition
(lexical_declaration) @variable
(lexical_declaration (variable_declarator name: [
  (identifier) @name
  (array_pattern (identifier) @name)
  (object_pattern [(shorthand_property_identifier_pattern) @name (pair_pattern value: (identifier) @name)])
])) @variable
(variable_declaration (variable_declarator name: (identifier) @name)) @assignment
(program (expression_statement (assignment_expression left: (member_expression) @name)) @definition)
(expression_statement
  (call_expression
    function: (_) @detail
    arguments: (arguments . [(string) (template_string)] @name [(arrow_function) (function_expression)]))
  (#match? @detail "^(it|test|describe|context|suite|specify|bench)([.]\\w+)*$")) @definition

(import_statement) @import
(export_statement [(export_clause) source: (_)]) @import
(import_clause [(identifier) @name (namespace_import (identifier) @name)]) @part
(import_specifier name: (_) @name !alias) @entry
(import_specifier alias: (_) @name) @entry
(export_specifier) @entry

(pair key: (_) @name) @entry
(object (shorthand_property_identifier) @name @entry)
(object [(spread_element) (method_definition)] @entry)
(array (_) @entry)
