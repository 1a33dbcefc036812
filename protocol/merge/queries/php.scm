(function_definition name: (_) @name) @definition
(method_declaration name: (_) @name) @definition
(class_declaration name: (_) @name) @definition
(interface_declaration name: (_) @name) @definition
(trait_declaration name: (_) @name) @definition
(enum_declaration name: (_) @name) @definition
(enum_case name: (_) @name) @definition
(const_declaration (const_element . (name) @name)) @definition
(property_declaration (property_element name: (_) @name)) @definition

[(namespace_use_declaration) (use_declaration)] @import
(expression_statement [
  (require_expression (_) @name) (require_once_expression (_) @name)
  (include_expression (_) @name) (include_once_expression (_) @name)
]) @import
(namespace_use_clause . [(name) @name (qualified_name (name) @name)] .) @part
(namespace_use_clause alias: (_) @name) @part
(namespace_use_group (_) @entry)

(array_element_initializer) @entry
(array_element_initializer . (_) @name "=>") @entry
