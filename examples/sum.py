#!/usr/bin/env python3
"""Word count's reducer: adds up the values of each key, whose lines come together."""

import sys
from itertools import groupby
from operator import itemgetter

pairs = (line.split("\t") for line in sys.stdin)
for key, group in groupby(pairs, itemgetter(0)):
    print(key, sum(int(value) for _, value in group), sep="\t")
