# shellcheck shell=bash disable=SC2034
# For suites that start from a clone of the last commit, as someone who has never run Lamina.

need_checkout() {
	git -C "$ROOT" ls-files --error-unmatch Makefile || skip "this is no git checkout"
}

# Sets PACKAGES to the folder that has torch and transformers.
need_transformers() {
	PACKAGES=$("$PYTHON" -c 'import site; print(site.getsitepackages()[0])')
	[[ -d $PACKAGES/transformers ]] || skip "make test-oracle has not installed transformers"
}

# put_model FOLDER: a tiny model, and what it writes, for the two scripts.
put_model() {
	mkdir -p "$1" && cp -r "$TINY/llama" "$1/model" && chmod -R a+rX "$1"
	lamina generate "$TINY/llama" Once --temp 0 -n 8 --no-stdin --no-cache >"$1/want"
}

GENERATE='lamina generate model Once --temp 0 -n 8 --no-stdin | cmp - want'
BISECT='lamina bisect model --engine transformers --json Once upon a time | grep "verdict.*match"'
