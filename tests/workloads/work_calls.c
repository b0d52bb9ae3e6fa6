// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Workloads that make known system calls. */
#include "tests/workloads/work.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/aio_abi.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <stddef.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#define X32_BIT 0x40000000
#define UNASSIGNED 999

enum {
	I386_OPEN = 5,
	I386_GETPID = 20,
	I386_SOCKETCALL = 102,
	I386_NANOSLEEP = 162,
	I386_PREAD64 = 180,
};

static int call_32(long call, long a, long b, long c, long d, long e)
{
	__asm__ volatile("int $0x80"
			 : "+a"(call)
			 : "b"(a), "c"(b), "d"(c), "S"(d), "D"(e)
			 : "r8", "r9", "r10", "r11", "memory");
	return (int)call;
}

/* A copy that a 32-bit call can point to. */
static long low(const void *data, size_t size)
{
	void *copy = mmap(NULL, size, PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS | MAP_32BIT, -1, 0);

	CHECK(copy != MAP_FAILED);
	return (long)memcpy(copy, data, size);
}

static void *repeat_getppid(void *times)
{
	for (long i = 0; i < (long)times; i++)
		syscall(SYS_getppid);
	return NULL;
}

/* getppids TIMES [THREADS] */
static void getppids(char **args)
{
	long count = number(args[1]);
	pthread_t threads[16];

	CHECK(count <= 16);
	for (long i = 0; i < count; i++)
		CHECK(!pthread_create(&threads[i], NULL, repeat_getppid, (void *)number(args[0])));
	for (long i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	if (!count)
		repeat_getppid((void *)number(args[0]));
}

/* file-calls TIMES: four calls each time, all with something to decode. */
static void file_calls(char **args)
{
	for (long i = number(args[0]); i > 0; i--) {
		int fd = open("/dev/zero", O_RDONLY);
		char byte;

		CHECK(read(fd, &byte, 1) == 1 && !close(fd) && access("/no/such/file", F_OK));
	}
}

static void refuse_by_seccomp(int call)
{
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};

	CHECK(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
	CHECK(!prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){ 4, code }));
}

/* The calls that are easy to miscount. sigreturn follows a call that fails with EINTR. */
static void odd_calls(char **args)
{
	sigset_t set, none;

	for (int i = 0; i < 3; i++)
		call_32(I386_GETPID, 0, 0, 0, 0, 0);
	syscall(SYS_getsid | X32_BIT, 0);
	syscall(UNASSIGNED, 1, 2, 3, 4, 5, 6);
	syscall(UNASSIGNED + 5000);
	for (int i = 0; i < 5; i++)
		CHECK(rmdir(i < 3 ? "/no/such/folder" : "/dev/null"));
	sigemptyset(&none);
	sigemptyset(&set);
	sigaddset(&set, SIGUSR1);
	sigprocmask(SIG_BLOCK, &set, NULL);
	signal(SIGUSR1, do_nothing);
	syscall(SYS_tkill, gettid(), SIGUSR1);
	sigsuspend(&none);
	if (!fork())
		_exit(3);
	wait(&(int){ 0 });
	nap_us(50000);
	refuse_by_seccomp(SYS_getpgrp);
	CHECK(syscall(SYS_getpgrp) < 0);
	execveat(AT_FDCWD, "/no/such/program", (char *[]){ "x", "a b", NULL }, NULL, 0);
	execveat(AT_FDCWD, "/bin/true", (char *[]){ "true", "a b", NULL }, NULL, 0);
}

/* Returns a datagram socket on loopback, and its address. */
static int bound_socket(struct sockaddr_in *address)
{
	int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);

	*address = (struct sockaddr_in){ AF_INET, 0, { htonl(INADDR_LOOPBACK) } };
	CHECK(!bind(fd, (void *)address, sizeof(*address)));
	CHECK(!getsockname(fd, (void *)address, &(socklen_t){ sizeof(*address) }));
	return fd;
}

static void decoded_natively(int receiver, struct sockaddr_in *address)
{
	struct sockaddr_un local = { AF_UNIX, "no-socket" };
	struct sockaddr_in peer;
	char bytes[16], long_path[5000] = {};
	struct msghdr message = { &peer, sizeof(peer), &(struct iovec){ bytes, 7 }, 1 };
	int fd = openat(AT_FDCWD, "made", O_RDWR | O_CREAT | O_EXCL, 0640);

	CHECK(pwrite(fd, "PAYLOAD", 7, 1L << 33) == 7 && !close(fd));
	CHECK(!renameat2(AT_FDCWD, "made", AT_FDCWD, "a \"b\"", RENAME_NOREPLACE));
	CHECK(rmdir(memset(long_path, 'x', sizeof(long_path) - 1)));
	for (int i = 0; i < 2; i++)
		CHECK(sendto(receiver, "PAYLOAD", 7, MSG_NOSIGNAL, (void *)address,
			     sizeof(*address)) == 7);
	CHECK(recvmsg(receiver, &message, 0) == 7);
	/* The kernel reports a larger address than it had room to write. */
	CHECK(recvfrom(receiver, bytes, 7, 0, (void *)&peer, &(socklen_t){ 4 }) == 7);
	CHECK(connect(socket(AF_UNIX, SOCK_STREAM, 0), (void *)&local, sizeof(local)));
}

static void decoded_in_32_bits(int receiver, struct sockaddr_in *address)
{
	unsigned int connect_args[] = { receiver, low(address, sizeof(*address)),
					sizeof(*address) };
	int fd = call_32(I386_OPEN, low("a \"b\"", 6), O_RDONLY | 0100000, 0, 0, 0);

	CHECK(call_32(I386_PREAD64, fd, low("", 1), 1, 0, 2) == 1);
	CHECK(!call_32(I386_SOCKETCALL, 3, low(connect_args, sizeof(connect_args)), 0, 0, 0));
	CHECK(!call_32(I386_NANOSLEEP, low((int[]){ 0, 1000 }, 8), 0, 0, 0, 0));
}

/* Prints its port. Its files are in the working directory. */
static void decoded_calls(char **args)
{
	struct sockaddr_in address;
	int receiver;

	close_range(3, ~0U, 0);
	receiver = bound_socket(&address);
	decoded_natively(receiver, &address);
	decoded_in_32_bits(receiver, &address);
	printf("%d\n", ntohs(address.sin_port));
}

/* A call by its number in each ABI; 0 where that lacks it. */
struct numbered_call {
	long native, i386, args[5];
};

static void make_call(const struct numbered_call *call, int in_32_bits)
{
	const long *args = call->args;

	if (in_32_bits && call->i386)
		call_32(call->i386, args[0], args[1], args[2], args[3], args[4]);
	else if (!in_32_bits && call->native)
		syscall(call->native, args[0], args[1], args[2], args[3], args[4]);
}

/* Opens, stats, syncs, renames and unlinks by every call that can, natively and then in 32 bits. */
static void wrapped_calls(char **args)
{
	int fd = open("kept", O_CREAT | O_RDWR, 0600);
	long a = low("a", 2), b = low("b", 2), c = low("c", 2), d = low("d", 2),
	     kept = low("kept", 5);
	long out = low((char[512]){}, 512), how = low((__u64[3]){ O_CREAT, 0600 }, 24);
	long aio = low(&(struct iocb){ .aio_lio_opcode = IOCB_CMD_FSYNC, .aio_fildes = fd },
		       sizeof(struct iocb));
	const struct numbered_call calls[] = {
		{ SYS_open, 5, { a, O_CREAT, 0600 } },
		{ SYS_creat, 8, { b, 0600 } },
		{ SYS_openat, 295, { AT_FDCWD, c, O_CREAT, 0600 } },
		{ SYS_openat2, 437, { AT_FDCWD, d, how, 24 } },
		{ SYS_open_by_handle_at, 342, { -1 } },
		{ SYS_rename, 38, { a, b } },
		{ SYS_renameat, 302, { AT_FDCWD, b, AT_FDCWD, c } },
		{ SYS_renameat2, 353, { AT_FDCWD, c, AT_FDCWD, d } },
		{ SYS_unlink, 10, { d } },
		{ SYS_creat, 8, { a, 0600 } },
		{ SYS_unlinkat, 301, { AT_FDCWD, a } },
		{ SYS_stat, 106, { a, out } },
		{ SYS_lstat, 107, { kept, out } },
		{ SYS_fstat, 108, { fd, out } },
		{ 0, 18, { a, out } },	   /* oldstat */
		{ 0, 84, { a, out } },	   /* oldlstat */
		{ 0, 28, { -1, out } },	   /* oldfstat */
		{ 0, 195, { kept, out } }, /* stat64 */
		{ 0, 196, { kept, out } }, /* lstat64 */
		{ 0, 197, { fd, out } },   /* fstat64 */
		{ SYS_newfstatat, 300, { AT_FDCWD, kept, out } },
		{ SYS_statx, 383, { AT_FDCWD, kept, 0, 0, out } },
		{ SYS_statfs, 99, { a, out } },
		{ SYS_fstatfs, 100, { -1, out } },
		{ 0, 268, { kept, 84, out } }, /* statfs64 */
		{ 0, 269, { fd, 84, out } },   /* fstatfs64 */
		{ SYS_sync, 36 },
		{ SYS_msync, 144, { out, 1 } },
		{ SYS_fsync, 118, { fd } },
		{ SYS_fdatasync, 148, { fd } },
		{ SYS_syncfs, 344, { fd } },
		{ SYS_sync_file_range, 314, { fd } },
	};

	CHECK(!prctl(PR_SET_NAME, "wrapped-calls"));
	for (int in_32_bits = 0; in_32_bits < 2; in_32_bits++) {
		long context = low(&(long){ 0 }, 8);

		for (size_t i = 0; i < sizeof(calls) / sizeof(*calls); i++)
			make_call(&calls[i], in_32_bits);
		make_call(&(struct numbered_call){ SYS_io_setup, 245, { 1, context } }, in_32_bits);
		make_call(&(struct numbered_call){ SYS_io_submit,
						   248,
						   { *(long *)context, 1, low(&aio, 8) } },
			  in_32_bits);
	}
}

static void refused_open(char **args)
{
	refuse_by_seccomp(SYS_open);
	CHECK(syscall(SYS_open, "refused", O_RDONLY) < 0);
}

WORKLOADS({ "wrapped-calls", wrapped_calls }, { "refused-open", refused_open },
	  { "getppids", getppids }, { "file-calls", file_calls }, { "odd-calls", odd_calls },
	  { "decoded-calls", decoded_calls });
