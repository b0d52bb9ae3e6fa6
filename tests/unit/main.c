// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "tests/unit/unit.h"

#include <sys/mman.h>
#include <unistd.h>

#include "common/base/vec.h"

static VEC(struct CMUnitTest) tests;
static u64 random_state;

static int reseed(void **state)
{
	random_state = 1;
	return 0;
}

void unit_register(const char *name, CMUnitTestFunction function)
{
	vec_push(&tests, (struct CMUnitTest){ name, function, reseed });
}

u64 random_u64(void)
{
	random_state = random_state * 6364136223846793005 + 1442695040888963407;
	return (random_state ^ random_state >> 33) * 0xff51afd7ed558ccd >> 1;
}

u64 random_magnitude(u32 max_bits)
{
	u32 bits = 1 + (random_u64() >> 8) % max_bits;

	return (random_u64() >> 8) & ((1ULL << bits) - 1);
}

void random_text(struct buf *out, size_t max_size)
{
	static const char meaningful[] = "\n\r\t\033\"'\\;,= <&\xc3\xa9\xe2\x80\x8f\xc2\x9b\xff";

	for (size_t size = (random_u64() >> 8) % (max_size + 1); size; size--) {
		u64 choice = random_u64() >> 8;

		buf_putc(out,
			 (char)(choice & 1 ? meaningful[(choice >> 1) % (sizeof(meaningful) - 1)]
					   : 1 + (choice >> 1) % 255));
	}
}

int file_with(const char *text)
{
	int fd = memfd_create("test", 0);

	assert_int_equal(pwrite(fd, text, strlen(text), 0), strlen(text));
	return fd;
}

int main(void)
{
	return _cmocka_run_group_tests("unit", tests.at, tests.len, NULL, NULL) != 0;
}
