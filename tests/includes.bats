load common

# Each part of the library may include itself, and the parts on earlier lines.
ORDER='
base
kernels formats
text experts show
model
cache grad pack inspect contract
compare'

@test "includes point one way" {
	cd "$ROOT"
	grep -rE '^#include "' lib formats | awk -F '[:"/]' -v order="${ORDER//$'\n'/,}" '
		BEGIN {
			for (row = split(order, rows, ","); row; row--)
				for (n = split(rows[row], parts, " "); n; n--)
					rank[parts[n]] = row
		}
		{
			from = $1 == "lib" ? $2 : $1
			for (i = 1; $i != "#include "; i++);
			to = $(i + 1)
			if (!rank[from] || !rank[to] || (to != from && rank[to] >= rank[from]))
				print
		}
		END { if (NR < 100) print "only " NR " includes were found" }' >"$BATS_TEST_TMPDIR/wrong"
	same "$(<"$BATS_TEST_TMPDIR/wrong")" ""
}

@test "in the library, only the command-line helpers exit or write to standard error" {
	cd "$ROOT"
	run grep -rnE '\b(_?exit|abort|perror|lam_cli_die|lam_cli_usage)\(|\bstderr\b' lib formats \
		--exclude=cli.[ch] --exclude=options.c --exclude=progress.c
	same "$output" ""
}
