// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * exec-chain DIGITS: counts its argument down and execs itself, until that is all zeros. Each
 * round first fails to exec /nonexistent if there is a second argument. With no libc, it is fast
 * and builds for 32 bits anywhere.
 */
#ifdef __x86_64__
#define TRAP "syscall"
#define ARGUMENTS(a, b) "D"(a), "S"(b)
enum {
	EXECVE = 59,
	EXIT = 60
};
__asm__(".globl _start\n_start: mov %rsp, %rdi\ncall begin");
#else
#define TRAP "int $0x80"
#define ARGUMENTS(a, b) "b"(a), "c"(b)
enum {
	EXECVE = 11,
	EXIT = 1
};
__asm__(".globl _start\n_start: push %esp\ncall begin");
#endif

static void call(long number, const void *first, const void *second)
{
#ifdef __x86_64__
	__asm__ volatile(TRAP
			 : "+a"(number)
			 : ARGUMENTS(first, second), "d"(0)
			 : "rcx", "r11", "memory");
#else
	__asm__ volatile(TRAP : "+a"(number) : ARGUMENTS(first, second), "d"(0) : "memory");
#endif
}

void begin(char **stack);

void begin(char **stack)
{
	char **argv = stack + 1, *digit = argv[1];

	while (digit[1])
		digit++;
	while (digit >= argv[1] && *digit == '0')
		*digit-- = '9';
	if (digit >= argv[1]) {
		(*digit)--;
		if (argv[2])
			call(EXECVE, "/nonexistent", argv);
		call(EXECVE, argv[0], argv);
	}
	call(EXIT, 0, 0);
}
