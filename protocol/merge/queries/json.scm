(pair key: (_) @name) @entry
(array (_) @entry)
