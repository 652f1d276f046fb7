"""The puzzles, a module for each lesson. Importing a module registers its puzzles.

A puzzle's docstring is what the student reads. Each budget is worked out from what the algorithm
needs, with an INT or a FLOAT taking 4 bytes.
"""
