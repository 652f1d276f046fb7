"""What the user describes: tensors, tile mappings, compute sets and programs."""
