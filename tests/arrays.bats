#!/usr/bin/env bats
# Array formats as sources, held to the libraries that write them; and tet-pack on arrays.
load common

check() {
	"$PYTHON" -m "arrays.$1" "${@:2}"
}

@test "tetration's own files give the counts and means that it publishes" {
	need_data
	local file name count mean last rows=0
	while IFS='|' read -r _ file name _ _ _ _ count mean _; do
		last=${file:-$last}
		bench-verify --json --fingerprint "$DATA/tet/$last" "$name" |
			jq -e ".element_count == $count and (.mean - $mean | fabs) < 1e-12 * (1 + $mean)"
		rows=$((rows + 1))
	done < <(grep -E '^\|.*[0-9] \|$' "$DATA/tet/README.md" | tr -d ' `')
	same $rows 12
}

@test "--verify passes tetration's files, but for the one with a broken footer" {
	need_data
	tet-pack --verify "$DATA/tet/large.tet"
	run -1 tet-pack --verify "$DATA/tet/plan.tet"
	contains "$output" "footer: line 1: bad JSON"
}

@test "we read what tet-py writes, and it verifies and reads what we write" {
	check tets read_theirs write_ours write_several_batches write_dump
}

@test "a flipped bit or a damaged structure in a .tet is found and named" {
	check tets flip_bits damage
}

@test "Zarr 2 and 3 read as in zarr-python, and damage and bombs are refused" {
	check zarrs read tall even bare_fill damage
}

@test "HDF5 and NetCDF read as in h5py and netCDF4, and nothing leads outside the file" {
	check hdf5s read_hdf5 unwritten read_netcdf damage
}

@test "a file that crashes libhdf5 still gets one line" {
	need_plain_build
	check hdf5s crash
}

@test "npy reads in every type, order and endianness, and BST1 in every wrapping" {
	check plain read_npy read_bst1 write_bst1
}

@test "tet-pack writes the same bytes to a pipe, and spares its input and a good file" {
	printf 'BST1\1\2\0\0\0\0\0\0\0\3abcdefgh' >x.bin
	tet-pack x.bin --zstd -o x.tet
	tet-pack x.bin --zstd -o - | cmp - x.tet
	cp x.tet before
	refuses "is an input" tet-pack x.tet -o x.tet
	refuses "chunk shape 0" tet-pack x.bin --chunk 0 -o x.tet
	mkdir cut
	echo '{"zarr_format": 2, "shape": [4], "chunks": [4], "dtype": "<f4"}' >cut/.zarray
	echo short >cut/0
	refuses "has 6 bytes" tet-pack cut -o x.tet
	cmp x.tet before
}

@test "an array of 512 MiB is summed, converted and packed within 256 MiB" {
	need_plain_build
	mkdir zeros
	echo '{"zarr_format": 2, "shape": [4096, 16384], "chunks": [64, 4096], "dtype": "<f8"}' \
		>zeros/.zarray
	ulimit -s 1024 -d $((256 << 10)) # which counts the threads' stacks, but no mapped files
	tet-pack zeros --zstd -o zeros.tet
	same "$(bench-verify --fingerprint zeros.tet)" $'element_count=67108864\nmean=0'
	same "$(tensor-dump zeros --to npy | wc -c)" $(((512 << 20) + 128))
}

@test "a full TMPDIR is named when it was to hold a large chunk" {
	unshare -rm true || skip "it needs a mount namespace"
	mkdir zeros small
	jq -n '[90000000] | {zarr_format: 2, shape: ., chunks: ., dtype: "u1", compressor: {id: "gzip"}}' \
		>zeros/.zarray
	head -c 90000000 /dev/zero | gzip -1 >zeros/0
	refuses "temporary file: No space left" \
		unshare -rm sh -c 'mount -t tmpfs -o size=1m none small && TMPDIR=small tensor-dump zeros --stats'
}

@test "a tool loads no heavy library until a file needs it" {
	run ldd "$LAM_BUILD/bin/tensor-dump"
	contains "$output" liblamina
	[[ ! $output =~ hdf5|netcdf|blosc|png ]]
}
