(section . (atx_heading heading_content: (_) @name)) @part
