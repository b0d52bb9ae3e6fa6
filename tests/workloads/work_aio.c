// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Linux AIO on its raw system calls, and a mapped file. */
#include <fcntl.h>
#include <linux/aio_abi.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tests/workloads/work.h"

#define IOCB(op, file, size, offset)                         \
	(&(struct iocb){ .aio_lio_opcode = IOCB_CMD_##op,    \
			 .aio_fildes = (file),               \
			 .aio_buf = (size) ? (long)data : 0, \
			 .aio_nbytes = (size),               \
			 .aio_offset = (offset) })

struct aio_ring {
	_Atomic unsigned int id, size, head, tail, rest[4];
	struct io_event events[];
};

static char data[16384] __attribute__((aligned(4096)));
static aio_context_t context;

static int set_up(void)
{
	int fd = open("data", O_CREAT | O_RDWR | (getenv("DIRECT") ? O_DIRECT : 0), 0600);

	CHECK(fd >= 0 && !syscall(SYS_io_setup, 8, &context));
	return fd;
}

static void submit(struct iocb *iocb)
{
	CHECK(syscall(SYS_io_submit, context, 1, &iocb) == 1);
}

static long reap(void)
{
	struct io_event event;

	CHECK(syscall(SYS_io_getevents, context, 1, 1, &event, NULL) == 1);
	return event.res;
}

static long run(struct iocb *iocb)
{
	submit(iocb);
	return reap();
}

/* The batch ends at a request that is refused. The last read is reaped 200 ms after its end. */
static void routes(char **args)
{
	int fd = set_up();
	struct iocb *batch[] = { IOCB(PREAD, fd, 4096, 4096),
				 IOCB(PREAD, open("data", O_WRONLY), 4096, 0),
				 IOCB(PREAD, fd, 4096, 0) };

	CHECK(run(IOCB(PWRITE, fd, 12288, 0)) == 12288);
	CHECK(syscall(SYS_io_submit, context, 3, batch) == 1 && reap() == 4096);
	CHECK(!run(IOCB(FSYNC, fd, 0, 0)) && !run(IOCB(FDSYNC, fd, 0, 0)));
	TIMED("late", submit(IOCB(PREAD, fd, 16384, 8192)); nap_us(200000); CHECK(reap() == 4096));
}

/* COUNT: writes whose results are taken from the ring, as QEMU does. */
static void reaps_itself(char **args)
{
	int fd = set_up();
	struct aio_ring *ring = (void *)context;

	for (long i = 0; i < number(args[0]); i++) {
		submit(IOCB(PWRITE, fd, 4096, 0));
		while (ring->head == ring->tail)
			nap_us(100);
		CHECK(ring->events[ring->head].res == 4096);
		ring->head = (ring->head + 1) % ring->size;
	}
}

/* PATH */
static void map_file(char **args)
{
	const volatile char *bytes =
		mmap(NULL, 1, PROT_READ, MAP_PRIVATE, open(args[0], O_RDONLY), 0);

	CHECK(bytes != MAP_FAILED && *bytes);
}

WORKLOADS({ "aio-routes", routes }, { "aio-reaps-itself", reaps_itself }, { "map-file", map_file });
