(class_specifier name: (_) @name body: (_)) @class
(namespace_definition name: (_) @name) @namespace
(alias_declaration name: (_) @name) @type
(concept_definition name: (_) @name) @type
(field_declaration declarator: (_) @declarator) @member
(field_declaration_list (declaration declarator: (_) @declarator) @member)
(field_declaration_list (template_declaration (declaration declarator: (_) @declarator) @member))
