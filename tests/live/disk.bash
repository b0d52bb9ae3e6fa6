# shellcheck shell=bash
# Disks that misbehave or are built on others, for the guests.
# shellcheck disable=SC2034,SC2154

SCSI_DEBUG=/sys/bus/pseudo/drivers/scsi_debug
DISK_TOOLS=(biolatency biosnoop biotop biopattern bitesize biostacks)
# How many requests any of them reported.
REPORTED='((events | length) + (rows | total(.count)) + count)'

read_directly() { dd if="$1" of=/dev/null iflag=direct bs=4k count="$2" status=none "${@:3}"; }

# new_scsi_disk [PARAMETER...]: its commands time out after two seconds.
new_scsi_disk() {
	modprobe sd_mod
	load_module scsi_debug dev_size_mb=16 "$@" /dev/sda
	disk=sda device=/dev/sda
	eventually read_directly $device 1
	echo 2 >/sys/block/sda/device/timeout
}

# scsi_fault OPTS N: the disk does that to every Nth command.
scsi_fault() {
	echo "$1" >$SCSI_DEBUG/opts
	echo "$2" >$SCSI_DEBUG/every_nth
}

# A loop device that holds each request while the dm device under it is suspended.
new_stoppable_disk() {
	load_module brd rd_nr=1 /dev/ram0
	dmsetup create under --noudevsync --table '0 32768 linear /dev/ram0 0'
	defer dmsetup remove under --noudevsync --retry
	modprobe loop
	device=$(losetup --find --show --direct-io=on /dev/dm-0)
	disk=${device#/dev/}
	defer losetup --detach "$device"
	defer resume_disk
}

stop_disk() { dmsetup suspend under --noudevsync --nolockfs; }
resume_disk() { dmsetup resume under --noudevsync; }
has_in_flight() { [ "$(awk '{print $9}' "/sys/block/$disk/stat")" = "$1" ]; }

# new_multipath_disk DEVICE: an NVMe namespace with two paths, which the guest serves to itself.
# I/O takes the first, that of the controller nvme0.
new_multipath_disk() {
	local nvmet=/sys/kernel/config/nvmet path
	modprobe -a nvmet-tcp nvme-tcp
	mountpoint -q /sys/kernel/config || mount -t configfs none /sys/kernel/config
	mkdir $nvmet/subsystems/test $nvmet/subsystems/test/namespaces/1
	defer rmdir $nvmet/subsystems/test/namespaces/1 $nvmet/subsystems/test
	echo 1 >$nvmet/subsystems/test/attr_allow_any_host
	echo -n "$1" >$nvmet/subsystems/test/namespaces/1/device_path
	echo 1 >$nvmet/subsystems/test/namespaces/1/enable
	for path in 1 2; do
		mkdir $nvmet/ports/$path
		defer rmdir $nvmet/ports/$path
		echo ipv4 >$nvmet/ports/$path/addr_adrfam
		echo tcp >$nvmet/ports/$path/addr_trtype
		echo 127.0.0.1 >$nvmet/ports/$path/addr_traddr
		echo 442$path >$nvmet/ports/$path/addr_trsvcid
		[ $path = 1 ] || echo non-optimized >$nvmet/ports/$path/ana_groups/1/ana_state
		ln -s $nvmet/subsystems/test $nvmet/ports/$path/subsystems/test
		defer rm $nvmet/ports/$path/subsystems/test
		echo "transport=tcp,traddr=127.0.0.1,trsvcid=442$path,nqn=test" >/dev/nvme-fabrics
		defer remove_path $((path - 1))
		eventually test -e /sys/block/nvme0c$((path - 1))n1
	done
	disk=nvme0n1 device=/dev/nvme0n1
	eventually read_directly $device 1
}

remove_path() { echo 1 >"/sys/class/nvme/nvme$1/delete_controller"; }

# A cgroup, as $cgroup, that may read $disk this many times a second.
new_io_limited_cgroup() {
	echo +io >"$(cgroup_mount)/cgroup.subtree_control"
	new_cgroup "$(cgroup_mount)" limited
	echo "$(<"/sys/block/$disk/dev") riops=$1" >"$cgroup/io.max"
}
