#!/usr/bin/env bash
# Prints the table in docs/count.md: the CPU time and peak memory of "pgsnow count", as the
# quickest of three runs. It needs GNU time. The argument is the program, or else it builds one.
set -euo pipefail
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
pgsnow=${1:-$work/pgsnow}
[[ $# -gt 0 ]] || go build -C "$(dirname "$0")/.." -o "$pgsnow" ./cmd/pgsnow

# Events are random and unordered over the first 180 days of 2024, with six for each ID on average.
sizes=(100000 1000000)
for size in "${sizes[@]}"; do
	awk -v n="$size" -v out="$work/$size" 'BEGIN {
		srand(1)
		split("31 29 31 30 31 30", days)
		print "user_id,ts" > (out ".unix")
		print "user_id,ts" > (out ".pg")
		for (i = 0; i < n; i++) {
			id = int(rand() * n / 6)
			s = int(rand() * 180 * 86400)
			day = int(s / 86400)
			for (month = 1; day >= days[month]; month++) day -= days[month]
			printf "%d,%d\n", id, 1704067200 + s > (out ".unix")
			printf "%d,2024-%02d-%02d %02d:%02d:%02d+00\n", id, month, day + 1, s / 3600 % 24, s / 60 % 60, s % 60 > (out ".pg")
			printf "{\"user_id\":%d,\"ts\":%d}\n", id, 1704067200 + s > (out ".json")
		}
	}'
done

# row TITLE EXTENSION [FLAG...]
row() {
	printf '| %s |' "$1"
	for size in "${sizes[@]}"; do
		for _ in 1 2 3; do
			/usr/bin/time -f '%U %S %M' "$pgsnow" count --window 30d "${@:3}" "$work/$size.$2" 2>&1 >/dev/null
		done | awk 'NR == 1 || $1 + $2 < cpu { cpu = $1 + $2; kb = $3 } END { printf " %.2f s, %d MB |", cpu, kb * 1024 / 1e6 }'
	done
	echo
}

echo '| Input and flags | 100,000 events | 1,000,000 events |'
echo '|---|---|---|'
row 'CSV with Unix times' unix
row "The same, \`--sketch\`" unix --sketch
row "The same, \`--every 1h\`" unix --every 1h
row "CSV with PostgreSQL's timestamps" pg
row 'JSON lines' json
