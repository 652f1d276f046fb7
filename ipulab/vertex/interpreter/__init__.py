"""The debug back end: typed tree to Python functions that keep the user's lines and names."""
