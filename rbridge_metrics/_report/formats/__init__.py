"""Word and Markdown, laid out from the rendered HTML so that no logic or prose is repeated."""
