// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* A 32-bit ARM program with no libc: it opens "by-32", and writes a byte at 8 GiB. */
enum {
	EXIT = 1,
	OPEN = 5,
	PWRITE64 = 181,
};

static long call(long number, long a, long b, long c, long low, long high)
{
	register long r0 __asm__("r0") = a, r1 __asm__("r1") = b, r2 __asm__("r2") = c;
	register long r3 __asm__("r3") = -1, r4 __asm__("r4") = low, r5 __asm__("r5") = high;
	register long r7 __asm__("r7") = number;

	__asm__ volatile("svc 0"
			 : "+r"(r0)
			 : "r"(r1), "r"(r2), "r"(r3), "r"(r4), "r"(r5), "r"(r7)
			 : "memory");
	return r0;
}

void _start(void);

void _start(void)
{
	/* O_WRONLY | O_CREAT | O_LARGEFILE */
	long fd = call(OPEN, (long)"by-32", 0400101, 0600, 0, 0);

	call(PWRITE64, fd, (long)"x", 1, 0, 2);
	call(EXIT, 0, 0, 0, 0, 0);
}
