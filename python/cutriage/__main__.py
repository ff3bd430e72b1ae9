"""`python -m cutriage` is the binary, with this interpreter's PyTorch."""

import os
import sys

from cutriage._serve.binary import binary_environment, find_binary

os.execve(find_binary(), ["cutriage", *sys.argv[1:]], binary_environment())
