"""rename_methods.py IN OUT: gives two methods names that break out of C++ text, and make one identifier."""

import sys
from pathlib import Path

model = Path(sys.argv[1]).read_bytes()
Path(sys.argv[2]).write_bytes(model.replace(b"encode", b'a"\n??/').replace(b"decode", b"*/\0a\xff\\"))
