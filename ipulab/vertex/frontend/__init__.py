"""Turns a vertex's Python syntax into the typed tree, or says plainly why it cannot."""
