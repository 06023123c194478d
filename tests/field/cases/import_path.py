"""Lets the cases import `support`. The runner loads files in sorted order, so this one is first."""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1]))
