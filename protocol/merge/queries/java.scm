(class_declaration name: (_) @name) @definition
(interface_declaration name: (_) @name) @definition
(enum_declaration name: (_) @name) @definition
(record_declaration name: (_) @name) @definition
(annotation_type_declaration name: (_) @name) @definition
(method_declaration name: (_) @name parameters: (_) @detail) @definition
(constructor_declaration name: (_) @name parameters: (_) @detail) @definition
(field_declaration declarator: (variable_declarator name: (_) @name)) @definition
(constant_declaration declarator: (variable_declarator name: (_) @name)) @definition
(local_variable_declaration declarator: (variable_declarator name: (_) @name)) @variable

(import_declaration) @import
(import_declaration (scoped_identifier name: (_) @name) .) @import

(enum_constant name: (_) @name) @entry
(array_initializer (_) @entry)
(element_value_array_initializer (_) @entry)
