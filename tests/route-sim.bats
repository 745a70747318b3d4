load common

# trace LAYERS...: a token for each argument.
trace() {
	printf '{"tok": 0, "layers": [%s]}\n' "$@"
}

@test "route-sim gives the hit rates of Belady's textbook string" {
	trace '['{1,2,3,4,1,2,5,1,2,3,4,5}']' >routes
	# Of 12 uses with three slots, LRU misses 10 and the optimum 7.
	same "$(route-sim routes --slots 3 --policy lru --json)" '{"lru": 0.166666667, "optimal": 0.416666667}'
	same "$(route-sim routes --slots 3 --policy lru | xargs)" 'slots lru optimal 3 16.7% 41.7%'
}

@test "layers share the slots, and an expert in use keeps its own" {
	trace '[0, 1], [0, 1]' '[0, 1], [0, 1]' >routes
	same "$(route-sim routes -n 4 -j)" '{"lru": 0.5, "wtinylfu": 0.5, "adaptive": 0.5, "optimal": 0.5}'
	same "$(route-sim routes -n 3 -j -p optimal)" '{"optimal": 0.25}'
	same "$(route-sim routes -n 2 -j -p optimal)" '{"optimal": 0}'
	same "$(route-sim routes -n 1 -j)" '{"lru": 0, "wtinylfu": 0, "adaptive": 0, "optimal": 0}'
}

@test "W-TinyLFU keeps a frequent expert through a scan that flushes LRU" {
	trace '['{0,0,0,0,1,2,3,4,5,6,7,8,9,0}']' >routes
	contains "$(route-sim routes -n 4 -j)" '"lru": 0.214285714, "wtinylfu": 0.285714286' # 3 and 4 of 14
}

@test "on invented routes LRU and the optimum are exact, and adaptive is within a point of the best" {
	"$PYTHON" -m routes
}

@test "on real routes adaptive is within a point of the best" {
	need_data
	"$PYTHON" -m routes "$DATA"/routes/*.jsonl
}

@test "a trace may have a BOM, CRLF, blank lines, dense layers and no final newline" {
	printf '\xef\xbb\xbf{"layers": [[], [3]]}\r\n\r\n{"layers": [[], [3]]}' >'my routes'
	same "$(route-sim - -n 9 -j -p lru <'my routes')" '{"lru": 0.5, "optimal": 0.5}'
}

@test "a trace may be indented by jq, and have its numbers from an array of floats" {
	{ trace '[3]' | jq . && trace '[3.0]'; } >routes
	same "$(route-sim routes -n 9 -j -p lru)" '{"lru": 0.5, "optimal": 0.5}'
}

@test "route-sim names the line of a bad trace" {
	refused() {
		{ trace '[0]' && echo "$2"; } >routes
		refuses "routes: line 2: $1" route-sim routes
	}
	refused 'bad JSON' '{"layers": [[0]'
	refused 'no list of "layers"' '[[0]]'
	refused '2 layers, where earlier lines have 1' "$(trace '[0], [0]')"
	refused 'a layer is not a list' "$(trace 0)"
	refused 'a layer names expert 7 twice' "$(trace '[7, 7]')"
	refused 'longer than 1048576 bytes' "$(printf '{%1048576s}' '')"
	for id in -1 1024 1.5 '"1"'; do
		refused 'an expert is not a whole number from 0 to 1023' "$(trace "[$id]")"
	done
	trace '[]' >routes
	refuses 'holds no routes' route-sim routes
	refuses slots route-sim routes --slots 0
}
