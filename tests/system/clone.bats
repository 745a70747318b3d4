# An ordinary user builds a read-only clone with clang, installs it, and deletes it.
load ../common
load common

as_user() {
	local become=()
	((EUID)) || become=(setpriv --reuid nobody --regid nogroup --clear-groups)
	"${become[@]}" env -i HOME="$USER_HOME" PATH="$USER_HOME/.local/bin:/usr/bin:/bin" "$@"
}

setup_file() {
	USER_HOME=$(mktemp -d) # Bats' own folders are closed to other users.
	export USER_HOME
	need_checkout
	cd "$USER_HOME" || return
	git clone -q "file://$ROOT" clone
	put_model "some where"
	((EUID)) || chown -R nobody .
	chmod -R a-w clone
	as_user make -s -C clone -j "$(nproc)" CC=clang CFLAGS='-O2 -Werror' BUILD="$PWD/build" \
		PREFIX="$PWD/.local" install
	chmod -R u+w clone && rm -rf clone build
}

teardown_file() {
	chmod -R u+w "$USER_HOME" && rm -rf "$USER_HOME"
}

setup() {
	isolate
	cd "$USER_HOME/some where" || return
}

@test "installed from a clone that is gone, lamina generate runs from any folder" {
	as_user bash -c "$GENERATE"
}

@test "installed from a clone that is gone, lamina bisect runs from any folder" {
	need_transformers
	as_user test -r "$PACKAGES/transformers" || skip "other users cannot read $PACKAGES"
	as_user PYTHONPATH="$PACKAGES" bash -c "$BISECT"
}

@test "clang's build gives the same bits as the build under test" {
	"$PYTHON" -m model.same_bits kernels "" "$USER_HOME/.local/bin/layer-run"
}

@test "a folder that the user may not read is said to be so" {
	as_user mkdir -m 0 closed
	refuses "closed: Permission denied" as_user layer-run closed
}
