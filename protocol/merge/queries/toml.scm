(table . (_) @name) @item
(table_array_element) @item
(pair . (_) @name) @item
(array (_) @entry)
