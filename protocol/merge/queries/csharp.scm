(class_declaration name: (_) @name) @definition
(struct_declaration name: (_) @name) @definition
(interface_declaration name: (_) @name) @definition
(enum_declaration name: (_) @name) @definition
(record_declaration name: (_) @name) @definition
(delegate_declaration name: (_) @name) @definition
(property_declaration name: (_) @name) @definition
(local_function_statement name: (_) @name) @definition
(method_declaration name: (_) @name parameters: (_) @detail) @definition
(constructor_declaration name: (_) @name parameters: (_) @detail) @definition
(field_declaration (variable_declaration (variable_declarator name: (_) @name))) @definition
[(namespace_declaration) (operator_declaration) (indexer_declaration) (event_field_declaration)] @definition
(local_declaration_statement (variable_declaration (variable_declarator name: (_) @name))) @variable

(using_directive . (_) @name) @import

(enum_member_declaration name: (_) @name) @entry
(initializer_expression (_) @entry)
(initializer_expression (assignment_expression left: (_) @name) @entry)
(initializer_expression (initializer_expression . (string_literal) @name . (_) .) @entry)
