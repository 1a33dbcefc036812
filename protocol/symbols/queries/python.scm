(function_definition name: (identifier) @name) @function
(class_definition name: (identifier) @name) @class
(type_alias_statement left: (type [(identifier) @name (generic_type (identifier) @name)])) @type

(expression_statement
  (assignment
    left: [(identifier) @name (pattern_list (identifier) @name) (tuple_pattern (identifier) @name)])) @constant.top
(expression_statement (assignment right: (assignment left: (identifier) @name))) @constant.top

[(if_statement) (try_statement) (with_statement) (for_statement) (while_statement) (match_statement)] @block
