#!/usr/bin/awk -f
# Word count's reducer: adds up the values of each key, whose lines come together.
BEGIN { FS = "\t" }

# Joining "" makes awk compare strings, so that the key 1 is not the key 1.0.
NR > 1 && $1 "" != key {
	printf "%s\t%.0f\n", key, sum
	sum = 0
}

{
	key = $1 ""
	sum += $2
}

END {
	if (NR)
		printf "%s\t%.0f\n", key, sum
}
