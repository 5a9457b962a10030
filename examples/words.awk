#!/usr/bin/awk -f
# Word count's mapper: prints each word, a tab and 1.
{
	for (i = 1; i <= NF; i++)
		print $i "\t1"
}
