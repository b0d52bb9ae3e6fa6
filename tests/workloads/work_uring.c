// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* io_uring with a known truth. URING=sqpoll, worker or defer chooses who runs the requests. */
#include "tests/workloads/work_uring.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/io_uring.h>
#include <netinet/in.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "tests/workloads/work.h"

#define ENTRIES 8
#define OP_READ_MULTISHOT 49 /* from 6.7, so older headers lack it */
#define SQE(op, ...) ((struct io_uring_sqe){ .opcode = IORING_OP_##op, __VA_ARGS__ })
#define RW(op, file, size, offset, ...) \
	SQE(op, .fd = (file), .addr = (long)data, .len = (size), .off = (offset), __VA_ARGS__)
#define OPEN(path, how, ...)                                                                \
	SQE(OPENAT, .fd = AT_FDCWD, .addr = (long)(path), .open_flags = (how), .len = 0640, \
	    __VA_ARGS__)
#define STATX(file, path, how) \
	SQE(STATX, .fd = (file), .addr = (long)(path), .statx_flags = (how), .off = (long)data)

static char data[16384] __attribute__((aligned(4096)));
static struct io_uring_params params;
static struct io_uring_sqe *sqes;
static char *queues;
static int ring;
static unsigned int queued;

#define FIELD(offset) ((_Atomic unsigned int *)(queues + params.offset))

static bool runs_by(const char *way)
{
	const char *chosen = getenv("URING");

	return chosen && !strcmp(chosen, way);
}

static void set_up(unsigned int flags)
{
	params = (struct io_uring_params){ .flags = flags };
	if (runs_by("sqpoll"))
		params.flags |= IORING_SETUP_SQPOLL;
	if (runs_by("defer"))
		params.flags |= IORING_SETUP_SINGLE_ISSUER | IORING_SETUP_DEFER_TASKRUN;
	params.sq_thread_idle = 1;
	ring = (int)syscall(SYS_io_uring_setup, ENTRIES, &params);
	CHECK(ring >= 0);
	sqes = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, ring, IORING_OFF_SQES);
	queues = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, ring, IORING_OFF_SQ_RING);
	CHECK(sqes != MAP_FAILED && queues != MAP_FAILED);
}

/* Each gets a user_data of its own, unless it has one. */
static void queue(struct io_uring_sqe sqe)
{
	unsigned int tail = *FIELD(sq_off.tail) + queued, slot = tail % ENTRIES;

	if (!sqe.user_data)
		sqe.user_data = 1000 + tail;
	if (runs_by("worker"))
		sqe.flags |= IOSQE_ASYNC;
	sqes[slot] = sqe;
	FIELD(sq_off.array)[slot] = slot;
	queued++;
}

static void enter(unsigned int completions)
{
	/* All at once, or an SQPOLL thread would take half a chain. */
	*FIELD(sq_off.tail) += queued;
	CHECK(syscall(SYS_io_uring_enter, ring, queued, completions,
		      IORING_ENTER_SQ_WAKEUP | (completions ? IORING_ENTER_GETEVENTS : 0), NULL,
		      0) >= 0 ||
	      errno == EINTR);
	queued = 0;
}

static int reap(void)
{
	const struct io_uring_cqe *cqes = (void *)(queues + params.cq_off.cqes);
	int result;

	while (queued || *FIELD(cq_off.head) == *FIELD(cq_off.tail))
		enter(1);
	result = cqes[*FIELD(cq_off.head) % params.cq_entries].res;
	++*FIELD(cq_off.head);
	return result;
}

static int run(struct io_uring_sqe sqe)
{
	queue(sqe);
	return reap();
}

static void register_files(int first)
{
	int files[] = { first, -1, -1, -1 };

	CHECK(!syscall(SYS_io_uring_register, ring, IORING_REGISTER_FILES, files, 4));
}

int accept_by_io_uring(int listener)
{
	int fd;

	set_up(0);
	fd = run(SQE(ACCEPT, .fd = listener));
	close(ring);
	return fd;
}

/* The chain's slot held another file when the chain was submitted. */
static void use_direct_descriptor(void)
{
	CHECK(!run(OPEN("data", O_RDONLY, .file_index = 3)));
	queue(OPEN("direct", O_CREAT | O_WRONLY, .file_index = 3, .flags = IOSQE_IO_LINK));
	queue(RW(WRITE, 2, 30, 0, .flags = IOSQE_FIXED_FILE | IOSQE_IO_LINK));
	queue(SQE(FSYNC, .fd = 2, .flags = IOSQE_FIXED_FILE));
	CHECK(!reap() && reap() == 30 && !reap());
}

/* [chain]: each kind of request once. Before 5.18, a chain cannot use what it opens. */
static void routes(char **args)
{
	struct iovec vector = { data, 200 }, whole = { data, sizeof(data) };
	char long_path[1000] = "";
	int fd, ends[2];

	set_up(0);
	fd = run(OPEN("data", O_CREAT | O_RDWR));
	CHECK(fd >= 0 && !pipe(ends));
	register_files(fd);
	CHECK(!syscall(SYS_io_uring_register, ring, IORING_REGISTER_BUFFERS, &whole, 1));
	CHECK(run(RW(WRITE, fd, 10000, 0)) == 10000);
	CHECK(run(SQE(WRITEV, .fd = fd, .addr = (long)&vector, .len = 1, .off = 10000)) == 200);
	CHECK(run(RW(READ, fd, 500, 10100)) == 100);
	CHECK(lseek(fd, 300, SEEK_SET) == 300 && run(RW(READ, fd, 60, -1)) == 60);
	CHECK(run(RW(READ_FIXED, 0, 70, 2048, .flags = IOSQE_FIXED_FILE)) == 70);
	CHECK(run(SQE(SPLICE, .fd = ends[1], .off = -1, .splice_fd_in = fd, .splice_off_in = 4096,
		      .len = 80)) == 80);
	CHECK(!run(SQE(FSYNC, .fd = fd)));
	CHECK(!run(SQE(FSYNC, .flags = IOSQE_FIXED_FILE, .fsync_flags = IORING_FSYNC_DATASYNC)));
	CHECK(!run(SQE(SYNC_FILE_RANGE, .fd = fd)));
	CHECK(!run(STATX(AT_FDCWD, "data", 0)) && !run(STATX(fd, "", AT_EMPTY_PATH)));
	CHECK(run(STATX(AT_FDCWD, "missing", 0)) == -ENOENT);
	for (size_t i = 0; i < sizeof(long_path) - 1; i++)
		long_path[i] = i % 10 == 9 ? '/' : 'x';
	/* The kernel has copied the path once the request is submitted. */
	queue(OPEN(long_path, O_RDONLY));
	enter(0);
	if (!runs_by("sqpoll"))
		long_path[0] = '!';
	CHECK(reap() == -ENOENT);
	CHECK(!run(OPEN("data", O_RDONLY, .file_index = 2)));
	if (args[0])
		use_direct_descriptor();
}

static int make_file(void)
{
	int fd = open("data", O_CREAT | O_RDWR, 0600);

	CHECK(fd >= 0 && !ftruncate(fd, sizeof(data)));
	return fd;
}

/* BATCHES [USER_DATA]: reads of 10 bytes, in eights, none reaped until the end. 16 fit the ring. */
static void batches(char **args)
{
	int fd = make_file();

	set_up(0);
	for (long i = 0; i < number(args[0]) * ENTRIES; i++) {
		queue(RW(READ, fd, 10, 0, .user_data = number(args[1])));
		if (queued == ENTRIES)
			enter(0);
	}
	for (long i = 0; i < number(args[0]) * ENTRIES; i++)
		CHECK(reap() == 10);
}

/* Five writes that complete in silence, a read that fails, and a write that it cancels in silence.
 */
static void skips(char **args)
{
	int fd = make_file(), write_only = open("data", O_WRONLY);

	set_up(0);
	for (int i = 0; i < 5; i++) {
		queue(RW(WRITE, fd, 10, 0, .flags = IOSQE_CQE_SKIP_SUCCESS | IOSQE_IO_LINK));
		CHECK(!run(SQE(NOP)));
	}
	queue(RW(READ, write_only, 10, 0, .flags = IOSQE_CQE_SKIP_SUCCESS | IOSQE_IO_LINK));
	CHECK(run(RW(WRITE, fd, 10, 0)) == -EBADF);
}

/* A read of a pipe that takes 50 ms, and one of a file that is linked behind a wait of 200 ms. */
static void waits(char **args)
{
	struct __kernel_timespec time = { 0, 200000000 };
	int fd = make_file(), ends[2];

	set_up(0);
	CHECK(!pipe(ends));
	queue(RW(READ, ends[0], 10, -1));
	TIMED("pipe", enter(0); nap_us(50000); CHECK(write(ends[1], data, 7) == 7 && reap() == 7));
	queue(SQE(TIMEOUT, .addr = (long)&time, .len = 1, .flags = IOSQE_IO_HARDLINK));
	queue(RW(READ, fd, 10, 0));
	TIMED("chain", CHECK(reap() == -ETIME); CHECK(reap() == 10));
}

/* A read of a pipe and an open of "fifo", which never end. */
static void stuck(char **args)
{
	int ends[2];

	set_up(0);
	CHECK(!pipe(ends) && (!mkfifo("fifo", 0600) || errno == EEXIST));
	queue(RW(READ, ends[0], 10, -1));
	queue(OPEN("fifo", O_RDONLY, .flags = IOSQE_ASYNC));
	reap();
}

/* One request reads a pipe five times, 1 to 5 bytes. Exits with 1 on a kernel that cannot. */
static void multishot_reads(char **args)
{
	int ends[2];

	set_up(0);
	CHECK(!pipe(ends));
	CHECK(run(SQE(PROVIDE_BUFFERS, .fd = 8, .addr = (long)data, .len = 64)) >= 0);
	queue((struct io_uring_sqe){ OP_READ_MULTISHOT, IOSQE_BUFFER_SELECT, .fd = ends[0] });
	enter(0);
	for (int size = 1; size <= 5; size++) {
		nap_us(20000);
		CHECK(write(ends[1], data + 4096, size) == size);
		if (reap() != size)
			exit(1);
	}
	close(ends[1]);
	CHECK(!reap());
}

/* FILE: twelve direct reads of 4 KiB, whose completions are polled for. */
static void polled_reads(char **args)
{
	int fd = open(args[0], O_RDONLY | O_DIRECT);

	set_up(IORING_SETUP_IOPOLL);
	for (int i = 0; i < 12; i++)
		TIMED("read", CHECK(run(RW(READ, fd, 4096, i * 4096L)) == 4096));
}

/* PORT [multishot] [direct]: accepts on loopback, and sends a line to each client. */
static void accepts(char **args)
{
	struct sockaddr_in address = { AF_INET,
				       htons(number(args[0])),
				       { htonl(INADDR_LOOPBACK) } };
	struct io_uring_sqe sqe = SQE(ACCEPT, .fd = socket(AF_INET, SOCK_STREAM, 0));

	CHECK(!bind(sqe.fd, (struct sockaddr *)&address, sizeof(address)) && !listen(sqe.fd, 8));
	set_up(0);
	register_files(-1);
	for (char **arg = args + 1; *arg; arg++) {
		if (!strcmp(*arg, "multishot"))
			sqe.ioprio = IORING_ACCEPT_MULTISHOT;
		else
			sqe.file_index = sqe.ioprio ? IORING_FILE_INDEX_ALLOC : 2;
	}
	queue(sqe);
	enter(0);
	puts("ready");
	fflush(stdout);
	for (;;) {
		int fd = reap();

		CHECK(fd >= 0);
		CHECK(run(SQE(SEND, .fd = sqe.file_index == 2 ? 1 : fd, .addr = (long)"\n",
			      .len = 1, .flags = sqe.file_index ? IOSQE_FIXED_FILE : 0)) == 1);
		if (!sqe.ioprio)
			queue(sqe);
	}
}

/* Fails on a kernel that has no skipped completions, and so none of what came later. */
static void is_modern(char **args)
{
	set_up(0);
	exit(!(params.features & IORING_FEAT_CQE_SKIP));
}

WORKLOADS({ "uring-routes", routes }, { "uring-batches", batches }, { "uring-skips", skips },
	  { "uring-waits", waits }, { "uring-stuck", stuck }, { "uring-accepts", accepts },
	  { "uring-multishot-reads", multishot_reads }, { "uring-polled-reads", polled_reads },
	  { "uring-is-modern", is_modern });
