#!/usr/bin/env perl
# Word count's reducer: adds up the values of each key, whose lines come together.
use strict;
use warnings;

my ($current, $sum);
while (my $line = <STDIN>) {
	chomp $line;
	my ($key, $value) = split /\t/, $line;
	if (defined $current && $key ne $current) {
		print "$current\t$sum\n";
		$sum = 0;
	}
	$current = $key;
	$sum += $value;
}
print "$current\t$sum\n" if defined $current;
