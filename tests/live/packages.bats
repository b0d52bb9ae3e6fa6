#!/usr/bin/env bats
# Installing, the archives, the Debian package, man pages, completion and the systemd unit.
# shellcheck source=tests/live/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

HOST_ONLY='this does not depend on the kernel'
UNSANITIZED='this packs the usual build'

# It builds nothing, whatever flags the build had.
make_here() { env -u MAKEFLAGS make -s -C "$ROOT" -o "$BPFLIGHT" -o "$BUILD/NOTICES" BUILD="$BUILD" "$@"; }

@test "make install lays out symlinks, pages and a unit, and make uninstall takes only those away" {
	usr="$HERE/a stage/opt/b"
	mkdir -p "$usr/share/man/man1"
	touch "$usr/share/man/man1/other.1"
	make_here install DESTDIR="$HERE/a stage" PREFIX=/opt/b
	[ "$(ls "$usr/bin")" = bpflight ]
	for name in execsnoop ext4dist; do "$usr/libexec/bpflight/$name" --help | grep -q "^Usage: bpflight $name"; done
	grep -q '^ExecStart=/opt/b/bin/bpflight export' "$usr/lib/systemd/system/bpflight-export.service"
	diff -r "$ROOT/tools/dist/examples" "$usr/share/doc/bpflight/examples"
	mandoc -T lint -W warning "$usr"/share/man/man1/bpflight*
	for name in biolatency export report; do
		mandoc -T ascii "$usr/share/man/man1/bpflight-$name.1" | sed 's/.\x08//g' >page
		for flag in $("$BPFLIGHT" help $name | grep -oE -- '--[a-z-]+'); do grep -q -- "$flag" page; done
	done
	make_here uninstall DESTDIR="$HERE/a stage" PREFIX=/opt/b
	[ "$(find "$HERE/a stage" ! -type d -printf %f)" = other.1 ]
}

@test "make dist holds every source, and is the same each time" {
	make_here dist BUILD="$HERE/one"
	make_here dist BUILD="$HERE/two"
	cmp one/*.tar.gz two/*.tar.gz
	tar xf one/*.tar.gz
	diff -r -x build -x .git -x __pycache__ "$ROOT" bpflight-[0-9]* | { ! grep -v "^Only in $ROOT: "; }
	make -C bpflight-[0-9]* -n install >/dev/null
}

@test "the Debian package is clean under lintian, and its binary runs" {
	"$ROOT/tools/dist/make-deb" "$BUILD" .
	# Its check of man pages is slow: mandoc does that here, and `make fresh` has all of lintian.
	lintian -X documentation/manual --allow-root --fail-on error,warning bpflight_*.deb
	dpkg -x bpflight_*.deb root
	BPFLIGHT=root/usr/libexec/bpflight/execsnoop
	"$BPFLIGHT" --json -- true >out
	check 'events | length == 1'
}

@test "the notices for a static binary have each library's, and the licences that they cite" {
	make_here BUILD="$HERE" -o "$HERE/gen/flags" "$HERE/static/NOTICES" 2>err
	[ ! -s err ]
	for name in libc6-dev libbpf-dev libelf-dev libdw-dev zlib1g-dev gcc LGPL-2.1 LGPL-3; do grep -q "^========.*$name" static/NOTICES; done
}

@test "systemd accepts the units, and rates export's as well confined" {
	make_here install PREFIX="$HERE/usr"
	unit=$HERE/usr/lib/systemd/system/bpflight-export.service
	systemd-analyze verify --man=no --recursive-errors=no "$unit" 2>err
	run ! grep bpflight err
	systemd-analyze security --offline=true --threshold=25 "$unit"
	systemd-analyze verify --man=no --recursive-errors=no "${unit/export/recorder}" 2>err
	run ! grep bpflight err
	[ -z "$(find "$HERE/usr" -name '*.wants')" ]
}

# Each line is what is typed, and then what one tab makes of it.
COMPLETIONS='bpflight biolaten|bpflight biolatency
bpflight biolatency --slowe|bpflight biolatency --slowest
bpflight profile --format fol|bpflight profile --format folded
bpflight export runqla|bpflight export runqlat
bpflight help ext4d|bpflight help ext4dist
bpflight report saved-pr|bpflight report saved-profile
bpflight runqlat -o saved-pr|bpflight runqlat -o saved-profile
bpflight execsnoop --uid nobod|bpflight execsnoop --uid nobody
bpflight execsnoop -- sha256su|bpflight execsnoop -- sha256sum'

# Types each line into a real terminal.
completes_in() {
	local typed wanted
	touch saved-profile
	terminal() { tmux -S "$HERE/tmux" "$@"; }
	shows() { terminal capture-pane -p | grep -qE -- "$1"; }
	HOME=$HERE PATH=$BUILD:$PATH terminal -f /dev/null new-session -d -x 150 -y 50 "$1" 3>&-
	defer tmux -S "$HERE/tmux" kill-server
	terminal send-keys "$2; echo loaded-\$HOME" Enter
	eventually shows loaded-/
	while IFS='|' read -r typed wanted; do
		terminal send-keys C-e C-u "$typed" Tab '#'
		eventually shows "${wanted}[ =]#" || { terminal capture-pane -p; return 1; }
	done <<<"$COMPLETIONS"
}

@test "bash completes tools, flags, values and commands" {
	"$BPFLIGHT" completion bash >script
	completes_in 'bash --norc' 'source ./script'
}

@test "zsh completes tools, flags, values and commands" {
	mkdir functions
	"$BPFLIGHT" completion zsh >functions/_bpflight
	completes_in 'zsh -f' 'bindkey -e; fpath+=(~/functions); autoload compinit; compinit -u -D'
}

@test "fish completes tools, flags, values and commands" {
	"$BPFLIGHT" completion fish >script
	touch saved-profile
	while IFS='|' read -r typed wanted; do
		HOME=$HERE PATH=$BUILD:$PATH fish --no-config -c 'source script; complete -C $argv[1]' "$typed" >out 2>err
		[ "$(cut -f1 out)" = "${wanted##* }" ]
		[ ! -s err ]
	done <<<"$COMPLETIONS"
}
