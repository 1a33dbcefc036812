(field_definition "static"? @detail property: (_) @name) @definition
