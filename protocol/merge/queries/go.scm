(function_declaration name: (_) @name) @definition
(method_declaration
  receiver: (parameter_list (parameter_declaration type: [
    (type_identifier) @detail
    (generic_type type: (_) @detail)
    (pointer_type [(type_identifier) @detail (generic_type type: (_) @detail)])
  ]))
  name: (_) @name) @definition
(type_declaration) @definition
(type_spec name: (_) @name) @definition
(type_alias name: (_) @name) @definition
(field_declaration) @definition
(field_declaration name: (_) @name) @definition
(method_elem name: (_) @name) @definition
[(const_declaration) (var_declaration)] @variable
(const_spec name: (identifier) @name) @variable
(var_spec name: (identifier) @name) @variable
(short_var_declaration left: (_) @name) @variable
(expression_statement
  (call_expression function: (_) @detail arguments: (argument_list . (_) @name (func_literal)))
  (#match? @detail "^[tb][.]Run$")) @definition

(import_declaration) @import
(import_spec name: (package_identifier) @name) @import
(import_spec !name path: (_) @name) @import
(import_spec) @import

(keyed_element key: (_) @name) @entry
(literal_value (literal_element) @entry)
