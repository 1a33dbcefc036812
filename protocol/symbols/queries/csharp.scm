(namespace_declaration name: (_) @name) @namespace
(class_declaration name: (_) @name) @class
(struct_declaration name: (_) @name) @struct
(interface_declaration name: (_) @name) @interface
(enum_declaration name: (_) @name) @enum
(record_declaration name: (_) @name) @record
(delegate_declaration name: (_) @name) @type
(method_declaration name: (_) @name) @method
(constructor_declaration name: (_) @name) @method
(destructor_declaration "~" @sign name: (_) @name) @method
(operator_declaration "operator" @sign operator: _ @name) @method
(conversion_operator_declaration "operator" @sign type: (_) @name) @method
(local_function_statement name: (_) @name) @function
(property_declaration name: (_) @name) @property
(event_declaration name: (_) @name) @property
(indexer_declaration "this" @name) @property
(field_declaration
  (modifier ["const" "static"])
  (variable_declaration (variable_declarator name: (_) @name))) @constant
