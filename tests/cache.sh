# shellcheck shell=bash
# Where downloads are kept between runs: guest kernels, and servers that are unpacked, not installed.
export CACHE=${BPFLIGHT_CACHE:-/var/cache/bpflight-tests}
export SERVERS=$CACHE/servers
