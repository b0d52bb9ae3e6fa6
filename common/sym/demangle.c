// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/sym/demangle.h"

#include "common/sym/symtab.h"

#if WITH_LIBIBERTY
#include <libiberty/demangle.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/time.h>

/* A crafted name can keep libiberty busy for years without a byte of output. */
#define PATIENCE_US 20000
#define TIMEOUTS_MAX 8
/* libiberty takes stack in proportion to the name. */
#define MANGLED_MAX 2048

/* Its callback entry points allocate nothing, so jumping out of them is safe. */
static struct {
	sigjmp_buf escape;
	volatile sig_atomic_t running, timed_out;
	char text[SYMBOL_NAME_MAX];
	size_t len;
} attempt;

static void collect(const char *text, size_t size, void *unused)
{
	if (size > sizeof(attempt.text) - attempt.len)
		siglongjmp(attempt.escape, 1);
	if (size)
		memcpy(attempt.text + attempt.len, text, size);
	attempt.len += size;
}

static void give_up(int signal_number)
{
	if (!attempt.running)
		return;
	attempt.timed_out = true;
	siglongjmp(attempt.escape, 1);
}

static void set_watchdog(long microseconds)
{
	static bool installed;

	if (!installed)
		sigaction(SIGVTALRM,
			  &(struct sigaction){ .sa_handler = give_up,
					       .sa_flags = SA_NODEFER | SA_RESTART },
			  NULL);
	installed = true;
	attempt.running = microseconds != 0;
	setitimer(ITIMER_VIRTUAL, &(struct itimerval){ .it_value.tv_usec = microseconds }, NULL);
}

/* Rust's older scheme is also valid C++, so it goes first. */
static bool run_demanglers(const char *name, int options)
{
	attempt.len = 0;
	if (rust_demangle_callback(name, 0, collect, NULL))
		return true;
	attempt.len = 0;
	return cplus_demangle_v3_callback(name, options, collect, NULL);
}

static bool add_demangled(struct buf *out, const char *name, bool with_parameters, u32 *timeouts)
{
	volatile bool done = false;

	if (name[0] != '_' || (name[1] != 'Z' && name[1] != 'R') || strlen(name) > MANGLED_MAX ||
	    *timeouts >= TIMEOUTS_MAX)
		return false;
	attempt.timed_out = false;
	if (!sigsetjmp(attempt.escape, false)) {
		set_watchdog(PATIENCE_US);
		done = run_demanglers(name, with_parameters ? DMGL_PARAMS | DMGL_RET_DROP : 0) &&
		       attempt.len;
	}
	set_watchdog(0);
	*timeouts += attempt.timed_out;
	if (done)
		buf_add(out, attempt.text, attempt.len);
	return done;
}
#else
static bool add_demangled(struct buf *out, const char *name, bool with_parameters, u32 *timeouts)
{
	return false;
}
#endif

static void add_name(struct buf *out, const char *symbol, bool with_parameters, u32 *timeouts)
{
	char *name = str_format("%.*s", SYMBOL_NAME_MAX, symbol), *version = strchr(name, '@');

	/* Go puts an @ in some names too, but never with a capital or another @ after it. */
	if (version && version != name &&
	    (version[1] == '@' || (version[1] >= 'A' && version[1] <= 'Z')))
		*version = 0;
	if (!add_demangled(out, name, with_parameters, timeouts))
		buf_puts(out, name);
	free(name);
}

void demangle_symbol(struct buf *out, const char *symbol, u32 *timeouts)
{
	add_name(out, symbol, false, timeouts);
}

void demangle_with_parameters(struct buf *out, const char *symbol, u32 *timeouts)
{
	add_name(out, symbol, true, timeouts);
}
