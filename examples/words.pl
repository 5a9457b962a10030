#!/usr/bin/env perl
# Word count's mapper: prints each word, a tab and 1.
use strict;
use warnings;

while (my $line = <STDIN>) {
	print "$_\t1\n" for $line =~ /\S+/ag;
}
