"""The puzzles, a module for each lesson. Importing a module registers its puzzles.

A puzzle's docstring is what the student reads. Each budget is worked out from what the algorithm
needs, with an INT or a FLOAT taking 4 bytes.
"""

import importlib
import pkgutil

for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_module.name}")
