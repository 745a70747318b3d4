# In a Debian that debootstrap makes, with this machine's ways to reach apt, PyPI and the hub.
load ../common
load common

setup_file() {
	local path mirror
	need_checkout
	((EUID == 0)) || skip "debootstrap needs root"
	# shellcheck source=/dev/null
	source /etc/os-release
	[[ $ID == debian ]] || skip "this is not Debian"
	# shellcheck disable=SC2016 # apt expands it
	mirror=$(apt-get indextargets --format '$(REPO_URI)' "Codename: $VERSION_CODENAME" | head -n 1)
	cd "$BATS_FILE_TMPDIR" || return
	debootstrap --variant=minbase --include=make,ca-certificates "$VERSION_CODENAME" bare "$mirror"
	for path in /etc/{apt/apt.conf.d,hosts,pip.conf,ssl/certs/ca-certificates.crt}; do
		[[ ! -e $path ]] || cp -RL --parents "$path" bare
	done
	cp -a bare other
}

# inside ROOT SCRIPT [FOLDER]: it sees the folder as /mnt. Mounts are private, and end with it.
inside() {
	local network
	mapfile -t network < <(env | grep -iE '^(PIP_|HF_|SSL_CERT|[a-z]+_proxy=)')
	# shellcheck disable=SC2016
	unshare --mount sh -c 'mount --rbind /dev "$0/dev" && mount -t proc proc "$0/proc" &&
		mount --bind -r "${1:-$0/mnt}" "$0/mnt" && shift && exec chroot "$0" "$@"' \
		"$BATS_FILE_TMPDIR/$1" "${3-}" \
		env -i HOME=/root PATH=/usr/sbin:/usr/bin "${network[@]}" bash -ec "$2" </dev/null
}

@test "in a bare Debian, make demo answers a question" {
	git clone -q "file://$ROOT" "$BATS_FILE_TMPDIR/bare/lamina"
	run -0 inside bare 'make -C /lamina demo'
	contains "$output" "setup: installing"
	contains "${output##*sky blue}" light
}

@test "in a bare Debian, make test passes" {
	inside bare 'make -C /lamina test'
}

@test "in another, the package brings what it needs, and an ordinary user generates text" {
	inside bare 'make -C /lamina deb'
	cp "$BATS_FILE_TMPDIR"/bare/lamina/build/lamina_*.deb "$BATS_FILE_TMPDIR/other/lamina.deb"
	put_model "$BATS_FILE_TMPDIR/other/srv"
	inside other "apt-get update -qq && apt-get install -qq --no-install-recommends /lamina.deb
		useradd --create-home user && cd /srv && su user -s /bin/bash -c ${GENERATE@Q}"
}

@test "there, with transformers in a virtual environment, that user runs lamina bisect" {
	need_transformers
	local script="source /opt/venv/bin/activate && $BISECT"
	inside other "apt-get install -qq --no-install-recommends python3
		python3 -m venv --without-pip /opt/venv
		mount --bind -r /mnt /opt/venv/lib/python*/site-packages
		cd /srv && su user -s /bin/bash -c ${script@Q}" "$PACKAGES"
}
