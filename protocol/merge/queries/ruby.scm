(method name: (_) @name) @definition
(singleton_method object: (_) @detail name: (_) @name) @definition
(class name: (_) @name) @definition
(module name: (_) @name) @definition
(assignment left: (constant) @name) @definition
(call
  method: (_) @detail
  arguments: (argument_list . (_) @name)
  block: (_)
  (#match? @detail "^(it|test|describe|context|specify|let|task)$")) @definition
(call !receiver method: (_) @_method (#match? @_method "^attr_")) @definition

(call
  !receiver
  method: (_) @detail
  arguments: (argument_list . (_) @name)
  (#match? @detail "^(require|require_relative|include|extend|gem)$")) @import

(pair key: (_) @name) @entry
(array (_) @entry)
[(bare_string) (bare_symbol)] @item
