(function_definition declarator: (_) @declarator) @function
(type_definition declarator: (_) @declarator) @typedef
(struct_specifier name: (_) @name body: (_)) @struct
(union_specifier name: (_) @name body: (_)) @union
(enum_specifier name: (_) @name body: (_)) @enum
(preproc_def name: (_) @name) @macro.top
(preproc_function_def name: (_) @name) @macro.top
(declaration declarator: (_) @declarator) @variable.top
