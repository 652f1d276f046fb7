"""`python -m ipulab` is the `ipulab` command."""

import sys

from ipulab.cli import main

if __name__ == "__main__":
    sys.exit(main())
