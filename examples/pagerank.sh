#!/bin/sh
# PageRank, with one MapReduce job a round.
# Usage: pagerank.sh LINKS [ROUNDS]
# LINKS has lines of "FROM tab TO". This prints each page and its rank, the highest first. The ranks add up to 1.
# shellcheck disable=SC2016 # The mappers and reducers are awk programs, which their own shells expand.
set -eu

work=$(mktemp -d)
trap 'rm -r "$work"' EXIT

# Between rounds a page is a line of its name, its rank, and the pages that it links to.
# A mapper sends a page "share" lines that add to its rank, and "link" lines that carry the graph on.
export START='{ print $1, "link", $2; print $2, "share", 0 }'
export SPREAD='{
	print $1, "share", 0
	for (i = 3; i <= NF; i++) {
		print $1, "link", $i
		printf "%s\tshare\t%.17g\n", $i, $2 / (NF - 2)
	}
}'
export GATHER='
function finish() { printf "%s\t%.17g%s\n", page, ENVIRON["base"] + 0.85 * sum, links }
NR > 1 && $1 "" != page { finish(); sum = 0; links = "" }
{ page = $1 "" }
$2 == "share" { sum += $3 }
$2 == "link" { links = links "\t" $3 }
END { if (NR) finish() }'

# round PROGRAM INPUT BASE: every page gets BASE, besides its shares.
round() {
	mr-map exec "awk -F '\t' -v 'OFS=\t' \"\$$1\"" "$2" | mr-sort |
		mr-reduce -D base="$3" exec 'awk -F "\t" "$GATHER"' | mr-cat >"$work/next"
	mv "$work/next" "$work/pages"
}

# The first round only lists the pages, with a rank of 0.
round START "$1" 0
for _ in $(seq 0 "${2:-30}"); do
	# All the rank that will not follow a link is spread evenly.
	base=$(awk -F '\t' 'NF > 2 { linked += $2 } END { if (NR) printf "%.17g", (1 - 0.85 * linked) / NR }' "$work/pages")
	round SPREAD "$work/pages" "$base"
done
mr-map fields -k page=1 -v rank=2:double "$work/pages" | mr-sort -k rank:desc | mr-cat
