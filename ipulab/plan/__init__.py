"""Turns a graph and its programs into checked, flat tables that the runtime follows."""
