; `private def f` is one symbol, with its modifier.
(call !receiver arguments: (argument_list . [(method name: (_) @name) (singleton_method name: (_) @name)] .)) @function
(method name: (_) @name) @function
(singleton_method name: (_) @name) @function
(class name: (_) @name) @class
(module name: (_) @name) @module
(assignment left: (constant) @name) @constant
