# shellcheck shell=bash
# For tests in a guest that systemd has booted. They run the packaged program; `run` left its files in $OUT.
# shellcheck source=tests/live/helpers.bash
. "$BATS_TEST_DIRNAME/../live/helpers.bash"

BPFLIGHT=/usr/bin/bpflight
TEXTFILES=/var/lib/prometheus/node-exporter
SNAPSHOTS=/var/lib/bpflight

# The package, and the workloads in /opt, where any user can run them.
install_package() {
	[ -e /run/out/first.deb ] || { echo 'these tests change the machine: use tests/systemd/run'; return 1; }
	[ -x "$BPFLIGHT" ] || dpkg --install "$OUT/first.deb"
	install -m 755 "$WORK" "$OUT"/on-{musl,glibc} /opt
}

property() { systemctl show --value --property "$2" "$1"; }

# service export|recorder [SETTINGS]: enables and starts it, as the documentation says.
service() {
	defer forget "bpflight-$1"
	[ $# = 1 ] || echo "$2" >"/etc/default/bpflight-$1"
	systemctl enable --now "bpflight-$1"
}

forget() {
	[ -n "${BATS_TEST_COMPLETED-}" ] || journalctl --no-pager -o cat -n 15 -u "$1"
	systemctl disable --now "$1"
	rm -rf "/etc/default/$1" "/run/systemd/system/$1.service.d" "$SNAPSHOTS" "$TEXTFILES"/*.prom
	systemctl reset-failed
}

# open_snapshot_of KIND DIRECTORY waits for one with such a finding, as $snapshot, and makes `check` read it.
# It need not be the first finding: under emulation, starting a service can be an incident too.
open_snapshot_of() {
	is_saved() { snapshot=$(grep -ls "\"finding\",\"kind\":\"$1\"" "$2"/*/report.json) || ! sleep 1; }
	eventually is_saved "$@"
	snapshot=${snapshot%%/report.json*}
	cp "$snapshot/report.json" out
}
