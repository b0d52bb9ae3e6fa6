// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* A row that is missing or half filled in would show only once that runtime was traced. */
#include "tests/unit/unit.h"

#include "common/runtime/process.h"

TEST(each_runtime_has_all_the_callbacks_of_its_kind)
{
	for (int id = RUNTIME_NONE + 1; id < RUNTIME_IDS; id++) {
		const struct runtime *runtime = runtimes[id];

		assert_non_null(runtime);
		assert_true(runtime->detect || runtime->open);
		if (runtime->detect)
			assert_true(runtime->wants_symbol && runtime->advise);
		if (runtime->unwind)
			assert_true(runtime->detect && runtime->steps && runtime->locate &&
				    runtime->evaluator);
		if (runtime->step || runtime->name)
			assert_true(runtime->detect && runtime->attach && runtime->step);
		if (runtime->open)
			assert_true(runtime->process_size >= sizeof(struct process) &&
				    runtime->meet && runtime->refresh && runtime->find &&
				    runtime->remedy && runtime->close);
	}
}

TEST(each_kind_of_frame_can_be_told_from_the_others)
{
	for (int kind = 0; kind < FRAME_KINDS; kind++) {
		const struct frame_format *format = &frame_formats[kind];

		assert_true(format->name && format->suffix && format->colour.name);
		assert_true(format->mapping || kind == FRAME_NATIVE);
		for (const struct frame_format *other = frame_formats; other < format; other++) {
			assert_false(streq(format->name, other->name));
			assert_false(*format->suffix && streq(format->suffix, other->suffix));
			assert_false(other->mapping && streq(format->mapping, other->mapping));
		}
	}
}

TEST(an_interpreter_is_suspected_by_the_start_of_its_file_name)
{
	assert_true(runtimes_may_have_file("/usr/bin/python"));
	assert_true(runtimes_may_have_file("/usr/lib/libpython3.11.so.1.0"));
	assert_true(runtimes_may_have_file("/usr/sbin/php-fpm8.2"));
	assert_true(runtimes_may_have_file("/usr/lib/apache2/modules/libphp8.2.so"));
	assert_true(runtimes_may_have_file("/usr/lib/libruby-3.1.so.3.1"));
	assert_false(runtimes_may_have_file("/usr/lib/python3/_ssl.so"));
	assert_false(runtimes_may_have_file("/usr/bin/py"));
}
