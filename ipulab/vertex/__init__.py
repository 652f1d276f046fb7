"""The vertex language: fields, type checking, compilation and the debug interpreter."""
