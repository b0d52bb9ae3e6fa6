# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""
Each tool, the load that exercises it, and its peer. In a command, {pid} and {cgroup} are the load's, {device} and
{disk} a loop device, and {work} the program of test workloads.
"""
from typing import NamedTuple


class Load(NamedTuple):
    event: str
    count: int  # 0 if only the number of times that a tool's programs run is known
    command: str
    pinned: bool = True


class Entry(NamedTuple):
    command: str  # it gets --pid, unless it has a scope or takes none
    load: Load
    peer: str = ""  # one of libbpf-tools, or "bpftrace PROGRAM"
    alone: str = "no peer"


def repeated(event: str, operation: str, count: int) -> Load:
    return Load(event, count, f"{{work}} repeat {operation} {count}")


PORT = 48613
SWITCH = Load("switch", 40_000, "{work} pingpong 20000")
CALL = Load("system call", 150_000, "{work} getppids 150000")
OPEN = Load("open", 20_000, "{work} opens 20000 /dev/null")
REQUEST = Load("request", 9_600, "{work} direct-reads {device} 600")
CONNECTION = Load("connection", 1_500, "unshare -n sh -c 'ip link set lo up && exec \"$@\"' sh "
                  f"{{work}} tcp-churn 127.0.0.1 {PORT} 1500")
MOUNT = Load("mount", 10_000, "unshare -m {work} repeat mount 10000")
SAMPLE = Load("sample", 0, "{work} spin 150")
SPAWN = repeated("process", "spawn", 100)
READ = repeated("read", "read", 50_000)
FUNCTION = repeated("call", "call", 20_000)
CONTENTION = Load("program run", 0, "{work} repeat map 3000 twice", pinned=False)
INTERRUPT = CONNECTION._replace(event="program run", count=0)

UNSCOPED = {"hardirqs", "runqlen", "softirqs", "softirqslower", "wqlat"}
# These have a part of their own, or trace nothing.
ELSEWHERE = {"triage", "export", "tplist", "limits", "sockq", "waitchain", "timeline", "recorder"}

ENTRIES = [
    Entry("runqlat", SWITCH, "runqlat -p {pid}"),
    Entry("runqslower", SWITCH, "runqslower -p {pid}"),
    Entry("cpudist", SWITCH, "cpudist -p {pid}"),
    Entry("offcputime", SWITCH, "offcputime -p {pid}"),
    Entry("wakeuptime", SWITCH, "wakeuptime -p {pid}"),
    Entry("offwaketime", SWITCH),
    Entry("threadtime", SWITCH),
    Entry("cputhrottle", SWITCH),
    Entry("stat", SWITCH, alone="perf has no BPF: see below"),
    Entry("llcstat -e page-faults,major-faults", SWITCH, "llcstat"),
    Entry("profile -F 997", SAMPLE, "profile -F 997 -p {pid}"),
    Entry("runqlen -f 997", SAMPLE, "runqlen -f 997"),
    Entry("hardirqs", repeated("program run", "sync", 500)._replace(count=0), "hardirqs"),
    Entry("softirqs", INTERRUPT, "softirqs"),
    Entry("softirqslower", INTERRUPT),
    Entry("wqlat", REQUEST),
    Entry("futexctn", repeated("wait", "wait", 1_500), "futexctn -p {pid}"),
    Entry("klockstat", CONTENTION, "klockstat -p {pid}"),
    Entry("biolatency -d {disk}", REQUEST, "biolatency -d {disk}"),
    Entry("biolatency", REQUEST, alone="its peer takes no pid"),
    Entry("biosnoop -d {disk}", REQUEST, "biosnoop -d {disk}"),
    Entry("biotop", REQUEST, "biotop"),
    Entry("biostacks -d {disk}", REQUEST, "biostacks -d {disk}"),
    Entry("bitesize -d {disk}", REQUEST, "bitesize -d {disk}"),
    Entry("biopattern -d {disk}", REQUEST, "biopattern -d {disk}"),
    Entry("opensnoop", OPEN, "opensnoop -p {pid}"),
    Entry("statsnoop", repeated("stat", "stat", 20_000), "statsnoop -p {pid}"),
    Entry("syncsnoop", repeated("sync", "sync", 500), "syncsnoop"),
    Entry("filelife", repeated("file", "create", 1_500), "filelife -p {pid}"),
    Entry("filetop", READ, "filetop -p {pid}"),
    Entry("fileslower", READ),
    Entry("fsslower", READ, "fsslower -t ext4 -p {pid}"),
    Entry("fsdist", READ, "fsdist -t ext4 -p {pid}"),
    Entry("vfsstat", READ, "vfsstat"),
    Entry("cachestat", READ, "cachestat"),
    Entry("cachetop", READ),
    Entry("readahead", READ),
    Entry("swapin", SPAWN),
    Entry("compactsnoop", SPAWN),
    Entry("drsnoop", SPAWN, "drsnoop -p {pid}"),
    Entry("oomkill", SPAWN, "oomkill"),
    Entry("execsnoop --cgroup {cgroup}", SPAWN, "execsnoop -c {cgroup}"),
    Entry("exitsnoop --cgroup {cgroup}", SPAWN, "exitsnoop -c {cgroup}"),
    Entry("sigsnoop", repeated("signal", "signal", 20_000), "sigsnoop -p {pid}"),
    Entry("capable", repeated("check", "chown", 10_000), "capable -p {pid}"),
    Entry("mountsnoop", MOUNT, "mountsnoop -p {pid}"),
    Entry("syscount", CALL, "syscount -p {pid}"),
    Entry("syscount -L", CALL, "syscount -L -p {pid}"),
    Entry("syscount -P", CALL, "syscount -P -p {pid}"),
    Entry("syssnoop", CALL, alone="strace has no BPF: see below"),
    Entry("tcpconnect", CONNECTION, "tcpconnect -p {pid}"),
    Entry("tcpconnlat", CONNECTION, "tcpconnlat -p {pid}"),
    Entry("tcpaccept", CONNECTION, alone="bpftrace's needs kprobes"),
    Entry("tcplife", CONNECTION, "tcplife -p {pid}"),
    Entry(f"tcpstates -L {PORT}", CONNECTION, f"tcpstates -L {PORT}"),
    Entry("tcptop", CONNECTION, "tcptop -p {pid}"),
    Entry("tcprtt", CONNECTION, f"tcprtt -p {PORT}"),
    Entry("tcpretrans", CONNECTION, alone="bpftrace's needs kprobes"),
    Entry("tcpdrop", CONNECTION, alone="bpftrace's needs kprobes"),
    Entry("reqlat", CONNECTION),
    Entry("reqslower", CONNECTION),
    Entry("gethostlatency", repeated("lookup", "look-up", 5_000), "gethostlatency -p {pid}"),
    Entry("funccount {work}:probed_function", FUNCTION,
          "bpftrace uprobe:{work}:probed_function /pid == {pid}/ {{ @[probe] = count() }}"),
    Entry("funclatency {work}:probed_function", FUNCTION,
          "bpftrace uprobe:{work}:probed_function /pid == {pid}/ {{ @since[tid] = nsecs }} "
          "uretprobe:{work}:probed_function /@since[tid]/ {{ @ = hist(nsecs - @since[tid]); delete(@since[tid]) }}"),
    Entry("funcslower {work}:probed_function", FUNCTION),
    Entry("funcgraph {work}:probed_function", FUNCTION, alone="function_graph has no BPF: see its own table"),
    Entry("probelat t:raw_syscalls:sys_enter t:raw_syscalls:sys_exit", CALL,
          "bpftrace tracepoint:raw_syscalls:sys_enter /pid == {pid}/ {{ @since[tid] = nsecs }} "
          "tracepoint:raw_syscalls:sys_exit /@since[tid]/ {{ @ = hist(nsecs - @since[tid]); delete(@since[tid]) }}"),
    Entry("stackcount {work}:probed_function", FUNCTION,
          "bpftrace uprobe:{work}:probed_function /pid == {pid}/ {{ @[ustack] = count() }}"),
    Entry("trace t:raw_syscalls:sys_enter --count-by comm", CALL,
          "bpftrace tracepoint:raw_syscalls:sys_enter /pid == {pid}/ {{ @[comm] = count() }}"),
    Entry("memleak", repeated("allocation", "allocate", 5_000), "memleak -p {pid}"),
]
