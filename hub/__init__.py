"""The edges: MCP tools, HTTP routes, the page and the commands."""
