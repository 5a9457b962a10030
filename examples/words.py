#!/usr/bin/env python3
"""Word count's mapper: prints each word, a tab and 1."""

import sys

for line in sys.stdin:
    for word in line.split():
        sys.stdout.write(f"{word}\t1\n")
