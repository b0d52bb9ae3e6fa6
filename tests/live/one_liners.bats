#!/usr/bin/env bats
# Runs the commands of docs/one-liners.md as they are printed, each on a workload with a known truth.
# shellcheck source=tests/live/probes.bash
. "$BATS_TEST_DIRNAME/probes.bash"

PAGE=$ROOT/docs/one-liners.md

# Prints a question's command.
one_liner() {
	local line
	line=$(grep -F "| $1 |" "$PAGE")
	line=${line%\` |}
	echo "${line##*\`}"
}

# answers QUESTION 'COMMAND' FILTER...
answers() {
	echo "$1"
	eval "trace $(one_liner "$1") ${2:+-- $2}"
	check "${@:3}"
}

calls="$PROBED calls 50" leaks="$PROBED leaks 50"

@test "the one-liners for system calls give the right answers" {
	host_only 'this does not depend on the kernel'
	answers 'What can be probed' '' 'rows | any(.name == "sys_enter_read") and all(.name | startswith("sys_enter_"))'
	answers 'Files opened' 'cat /dev/null' 'events | last.message == "/dev/null"'
	answers 'System calls by program' "$calls" 'rows[0] | .comm == "probed" and (.count | between(200; 400))'
	answers 'System calls each second' "$calls" 'rows | total(.count) | between(200; 400)'
	answers 'System calls by name' "$calls" 'rows | any(.syscall == "getpid" and .count == 50)'
	answers 'Failed system calls' "$calls" 'rows | any(.comm == "probed" and .ret == -9 and .count == 50)'
	answers 'Bytes read by program' "$calls" 'rows[0] | .sum - 832 * (.count - 50) == 5000'
	answers 'Sizes of reads' "$calls" 'hists[0].buckets | any(.lo == 100 and .count == 50)'
	answers 'Sizes of writes' "$calls" 'hists | map([.comm, .count, .sum]) == [["probed", 50, 5000]]'
	answers 'Least, greatest and mean write' "sh -c 'echo; echo; echo 123456'" 'rows | map([.count, .min, .max, .mean]) == [[3, 1, 7, 3]]'
	answers 'Time in a system call' "$calls" 'count == 50' 'hists[0].sum | between(50; elapsed)'
}

@test "the one-liners for processes, memory and disks give the right answers" {
	host_only 'this does not depend on the kernel'
	answers 'New programs, with arguments' '/bin/true a b' 'events | map(.args) == [["/bin/true", "a", "b"]]'
	answers 'An event, filtered' "sh -c '/bin/true; /bin/false; :'" 'events | map(.message) == ["child of sh"]'
	answers 'Scheduler events' "sh -c '/bin/true; /bin/true; :'" 'rows | any(.function == "sched:sched_process_exec" and .count == 3)'
	answers 'Who sends signals' "sh -c 'trap : USR1; kill -USR1 \$\$; kill -USR1 \$\$'" 'rows | any(.comm == "sh" and .args_sig == 10 and .count == 2)'
	answers 'Stacks that switch out' "$PROBED recursion 5" 'rows | map(select(kernel_path | test("nanosleep"))) | total(.count) | between(90; 200)'
	answers 'Time off CPU by stack' "$PROBED recursion 5" 'through(";descend;usleep;") | value | between(1000000; elapsed)'
	answers 'Kernel stacks on CPU' 'dd if=/dev/urandom of=/dev/null bs=1M count=100' 'stacks | (map(select(kernel_path | test("random"))) | value) > value / 2'
	answers 'User stacks on CPU' "perl -e '1 while (times)[0] < 0.2'" '(through(";perl_run;") | value) > (stacks | value) / 2'
	answers 'Page faults by program' "$calls" 'rows | any(.comm == "probed" and (.count | between(20; 500)))'
	answers 'Kernel allocations by caller' "$PROBED pipes 20" 'rows | map(select(.ksym_call_site == "alloc_pipe_info")) | total(.count) == 80'
	answers Counters "$calls" 'rows | any(.event == "page-faults" and (.count | between(20; 500)))'
	answers 'Page faults by stack' "$calls" 'stacks | value | between(20; 500)'
	new_loop
	answers 'Sizes of disk I/O' "dd if=$device of=/dev/null bs=12k count=9 iflag=direct" 'hists[0].buckets | any(.lo == 12288 and .count == 9)'
}

@test "the one-liners for programs and libraries give the right answers" {
	host_only 'this does not depend on the kernel'
	own_libraries
	cp -L /usr/bin/python3 /bin/bash .
	export HISTFILE=/dev/null
	answers 'Sizes of allocations' "$leaks" 'hists[0].buckets | any(.lo == 100 and .count == 100)'
	answers 'Bytes allocated by stack' "$leaks" 'rows | map(select(path | test(";leak_plainly;malloc;$"))) | [total(.count), total(.sum)] == [200, 510000]'
	answers 'Calls into a library' "$leaks" 'rows | any(.function == "calloc" and .count == 3)'
	answers 'The flow of a program' "$BUILD/tests/typed-gcc-5-0 3" 'records("call") | map(select(.function | test("^(main|handle|add_up)$")) | "\(.depth)\(.function)") == ["0main", "1handle", "1handle", "1handle", "1add_up"]'
	answers 'Lines typed into bash' './bash --norc +m -i' 'events | map(.message) == [": first", "exit"]' <<<$': first\nexit'
	answers "Python's collections" "./python3 -S -c 'import gc; [gc.collect(1) for _ in range(7)]'" 'rows | any(.arg1 == 1 and .count == 7)'
}

# The openssl program uses SSL_read and SSL_write, and Python their _ex forms.
@test "the one-liner for sslsniff shows both sides' text, and no other process's" {
	host_only 'this does not depend on the kernel'
	local client="openssl s_client -quiet -unix socket" sniff
	own_libraries libssl.so.3
	openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test -keyout key -out certificate
	background openssl s_server -quiet -rev -unix socket -key key -cert certificate
	eventually test -S socket
	answers 'What OpenSSL encrypts and decrypts' "$client" 'events | map(select(.message != "") | [.function, .message]) == [["SSL_write", "secret\nCLOSE\n"], ["SSL_read", "terces\n"]]' <<<$'secret\nCLOSE'
	waiting "${LAUNCHER[@]}" python3 -c 'import socket, ssl
print("ready", flush=True)
input()
plain = socket.socket(socket.AF_UNIX)
plain.connect("socket")
tls = ssl._create_unverified_context().wrap_socket(plain)
tls.send(b"hidden\n")
tls.recv(99)'
	sniff=$(one_liner 'What OpenSSL encrypts and decrypts')
	eval "start $sniff --json --pid $pid"
	echo >&8
	wait "$pid" "$tracer"
	check 'events | map([.function, .message]) == [["SSL_write_ex", "hidden\n"], ["SSL_read_ex", "neddih\n"]]'
}

@test "the one-liners for kernel functions give the right answers" {
	guest_only 'this kernel has no kprobes, and refuses fentry'
	answers 'Calls of kernel functions *' "$calls" 'rows | any(.function == "vfs_write" and .count == 50)'
	answers 'Time in a function *' "$calls" 'count | between(100; 110)'
	answers 'Sizes of reads, in equal steps *' 'dd if=/dev/zero of=/dev/null bs=1250 count=7' 'rows | any(.retval_200_200 == 1200 and .count == 7)'
	answers "A kernel struct's fields *" 'cat /etc/passwd' 'events | last.message == "passwd"'
	answers "A function's result *" 'cat /etc/passwd' 'events | last.message | test("^/etc/passwd [3-9]$")'
	answers 'Each call, with its stack *' "$PROBED pipes 3" 'events | length == 6 and all(kernel_path | test("pipe2?;.*create_pipe_files;$"))'
	answers 'The calls under a function *' "sh -c 'echo; echo'" 'records("call") | (map(select(.depth == 0) | .retval) == [1, 1]) and any(.depth == 1)'
	answers 'Large reads by file *' 'cat /etc/passwd' 'events | any(.message == "passwd")'
}

@test "the page has 40 one-liners, and each that has a command is run" {
	host_only 'this does not depend on the kernel'
	[ "$(grep -c '^| .*` |$' "$PAGE")" = "$(grep -cE '^\sanswers ' "$BATS_TEST_FILENAME")" ]
	[ "$(sed '/^## Others/,$d' "$PAGE" | grep -c '^| .*` |$')" = 36 ]
	[ "$(sed '/^## Others/,$d' "$PAGE" | grep -c '^| [^|]* | `')" = 40 ]
}
