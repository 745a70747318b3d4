# make install, uninstall, dist and deb, from the build under test. system/ starts from nothing.
load common

# Nothing is built again, whatever flags this build was made with.
make_here() {
	MAKEFLAGS='' make -s -C "$ROOT" BUILD="$LAM_BUILD" -o all "$@"
}

# works_from PREFIX: with none of our environment.
works_from() {
	local prompt=("$TINY/llama.gguf" Once --no-stdin --no-cache --temp 0 -n 8)
	env -i PATH=/usr/bin:/bin "$1/bin/lamina" generate "${prompt[@]}" >got
	lamina generate "${prompt[@]}" | cmp - got
	contains "$(ldd "$1/bin/layer-run")" "$1/bin/../lib/liblamina.so"
}

# completions WORD...: what is offered for the last word.
completions() {
	local COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)) COMPREPLY
	_lamina "$1" "${COMP_WORDS[COMP_CWORD]}" "${COMP_WORDS[COMP_CWORD - 1]}"
	echo "${COMPREPLY[*]}"
}

@test "make install honours DESTDIR and PREFIX, and the tree works after a move" {
	(umask 077 && make_here install DESTDIR="$PWD/st age" PREFIX=/opt/lamina)
	same "$(ls "st age")" opt
	same "$(find "st age/opt" ! -perm -o+r)" ""
	mv "st age/opt/lamina" "new home"
	works_from "$PWD/new home"
	ls "new home"/{include/lamina/bst1.h,lib/lamina/png.so,share/man/man{1/layer-run.1,7/lamina.7}}
	ln -s "$PWD/new home/bin/lamina" link
	contains "$(./link generate --version)" lamina
}

@test "make uninstall removes all that was installed, and nothing else" {
	mkdir -p prefix/bin && touch prefix/bin/theirs
	HOME=$PWD make_here install PREFIX=\~/prefix
	ls prefix/bin/lamina
	make_here install PREFIX="$PWD/prefix"
	make_here uninstall PREFIX="$PWD/prefix"
	same "$(find prefix ! -type d -o -name '*lamina*')" prefix/bin/theirs
}

@test "bash completes verbs, options and choices" {
	make_here install PREFIX="$PWD"
	# shellcheck source=/dev/null
	source share/bash-completion/completions/layer-run
	contains "$(complete -p lamina)" _lamina
	same "$(completions lamina gen)" generate
	same "$(completions lamina generate model.gguf --top)" "--top-k --top-p"
	same "$(completions layer-run --thr)" --threads
	same "$(completions layer-run --logits '')" "last all"
	same "$(completions layer-run --exact '')" "" # so bash offers files
}

@test "make dist packs every file that git tracks" {
	git -C "$ROOT" ls-files --error-unmatch Makefile || skip "this is no git checkout"
	make_here dist BUILD="$PWD"
	tar -tzf lamina-*.tar.gz | cut -d / -f 2- | sort >packed
	same "$(git -C "$ROOT" ls-files | sort | comm -23 - packed)" ""
}

@test "the Debian package names what it needs, and its files work" {
	need_plain_build
	command -v dpkg-deb || skip "this is not Debian or Ubuntu"
	mkdir build && cp -R "$LAM_BUILD"/{bin,lib} build
	(cd "$ROOT" && DEBFULLNAME='' DEBEMAIL='Ann & Bo <ab@example.org>' \
		tools/packaging/deb "$BATS_TEST_TMPDIR/build" 1.2.3)
	same "$(dpkg-deb --field build/lamina_1.2.3_*.deb Maintainer)" 'Ann & Bo <ab@example.org>'
	contains "$(dpkg-deb --field build/lamina_1.2.3_*.deb Depends)" libjansson4
	dpkg-deb --extract build/lamina_1.2.3_*.deb root
	works_from "$PWD/root/usr"
}
