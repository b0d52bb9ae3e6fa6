// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * cloned N [kernel]: functions that gcc -O3 clones and splits, each with a known number of
 * calls.
 */
#include <stdio.h>
#include <stdlib.h>
#include <sys/timerfd.h>
#include <unistd.h>

#ifdef __clang__
#define KEPT
#else
#define KEPT __attribute__((noipa))
#endif
#define OUT_OF_LINE __attribute__((noinline))
#define WORK(n) (sink += (n), fputs(nothing, stdout), sink ^= (n), fputs(nothing, stdout))
#define MUCH_WORK(n) \
	(WORK(n), WORK((n) + 1), WORK((n) + 2), WORK((n) + 3), WORK((n) + 4), WORK((n) + 5))

static volatile int sink;
static const char *volatile nothing = "";

/* scale.constprop.0, and scale itself. */
OUT_OF_LINE int scale(int x, int mode)
{
	int sum = 0;

	for (int i = 0; i < x; i++)
		sum += mode == 1 ? i * sink : mode == 2 ? -i * sink : sink / (mode + 1);
	return sum;
}

struct pair {
	long unused, value;
};

/* Only shrunk.isra.0. */
static OUT_OF_LINE long shrunk(const struct pair *pair)
{
	return pair->value * sink;
}

/* Its head jumps to splitting.part.0, or without sibling calls it calls that. */
void splitting(int really)
{
	if (__builtin_expect(!really, 1))
		return;
	MUCH_WORK(1), MUCH_WORK(2), MUCH_WORK(3);
	usleep(1000);
}

/* Its part calls itself, through an inlined head. */
void nesting(int levels)
{
	if (__builtin_expect(levels < 0, 1))
		return;
	MUCH_WORK(7), MUCH_WORK(8), MUCH_WORK(9);
	if (levels)
		nesting(levels - 1);
	sink++;
}

KEPT __attribute__((cold)) void complain(void)
{
	sink++;
}

/* chilly.cold returns. */
KEPT int chilly(int odd)
{
	if (odd) {
		complain();
		return sink * 3;
	}
	return 1;
}

/*
 * The first has a loop at its first instruction, and the others no size; the last has no type
 * either. The suffixes are those of clang, and of link-time optimisation.
 */
#ifdef __x86_64__
#define LOOP "1: dec %edi\n jnz 1b\n ret\n"
#define FORK "test %edi, %edi\n jz 1f\n ret\n1: ret\n"
#else
#define LOOP "1: subs w0, w0, #1\n b.ne 1b\n ret\n"
#define FORK "cbz w0, 1f\n ret\n1: ret\n"
#endif
__asm__(".text\n.type looping, %function\nlooping:\n" LOOP ".size looping, . - looping\n"
	".type sizeless, %function\nsizeless:\n" FORK "typeless:\n" FORK
	"table: .long 0xc3c3c3c3\n");
void looping(int rounds);
void sizeless(int which);
void typeless(int which);
int renamed_1(void) __asm__("renamed.lto_priv.0");
int renamed_2(void) __asm__("renamed.__uniq.123.llvm.456");
int renamed_3(void) __asm__("renamed.specialized.1");
int unrelated(void) __asm__("renamed._omp_fn.0");

KEPT int renamed_1(void)
{
	return 1;
}

KEPT int renamed_2(void)
{
	return 2;
}

KEPT int renamed_3(void)
{
	return 3;
}

KEPT int unrelated(void)
{
	return 4;
}

/* It inlines the head. */
KEPT void by_part(int really)
{
	splitting(really);
	sink++;
}

/* Kernels split hrtimer_try_to_cancel(), which goes on into its part if the timer is armed. */
static int call_kernel(long count)
{
	int timer = timerfd_create(CLOCK_MONOTONIC, 0), ends[2];

	for (long i = 0; i < count; i++)
		if (timerfd_settime(timer, 0,
				    &(struct itimerspec){ .it_value.tv_sec = i % 2 ? 0 : 3600 },
				    NULL) ||
		    pipe(ends) || close(ends[0]) || close(ends[1]))
			return 1;
	return 0;
}

int main(int argc, char **argv)
{
	void (*volatile whole_splitting)(int) = splitting, (*volatile whole_nesting)(int) = nesting;
	long count = argc > 1 ? strtol(argv[1], NULL, 10) : 0;

	if (argc > 2)
		return call_kernel(count);
	for (int i = 0; i < count; i++) {
		sink = scale(i + argc, 1) + scale(i, argc + 3);
		sink = (int)shrunk(&(struct pair){ 1, i });
		whole_splitting(0);
		whole_splitting(1);
		by_part(1);
		whole_nesting(3);
		sink = chilly(i % 2);
		looping(1 + i % 5);
		sizeless(i % 2);
		typeless(i % 2);
		sink = renamed_1() + renamed_2() + renamed_3() + unrelated();
	}
	return 0;
}
