(function_definition name: (_) @name) @function
(variable_assignment name: (variable_name) @name) @variable.top

[(command) (subshell) (do_group) (c_style_for_statement) (command_substitution)] @local
