// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "tests/unit/unit.h"

#include "common/base/error.h"
#include "common/cli/opt.h"

struct settings {
	bool milliseconds, timestamp;
	u32 count;
	u64 interval;
	u32_vec pids;
	const char *disk, *keys;
};

static const struct opt own[] = {
	OPT_FLAG('m', "milliseconds", struct settings, milliseconds, ""),
	OPT_FLAG('T', "timestamp", struct settings, timestamp, ""),
	OPT_TEXT('i', "disk", "NAME", struct settings, disk, ""),
	OPT_LIST(0, "keys", "LIST", struct settings, keys, ""),
	OPT_COMMAND,
	OPT_EXEC,
	OPT_ALIAS('P', NULL, "pid"),
	OPT_REFUSED(0, "old", "use --new"),
	{},
};

static const struct opt shared[] = {
	OPT_DURATION('i', "interval", struct settings, interval, ""),
	OPT_UINT(0, "count", "N", struct settings, count, 1, 10, ""),
	OPT_IDS('p', "pid", struct settings, pids, ""),
	{},
};

static struct settings settings;
static char *const *command;

static int parse(char *const *argv)
{
	const struct opt_group groups[] = { { NULL, own, &settings }, { NULL, shared, &settings } };
	const struct positional positionals[] = { { "interval", "interval" },
						  { "count", "count" },
						  {} };
	struct command_line line = { "tool", groups, 2, positionals, .command = &command };
	int argc = 0;

	vec_free(&settings.pids);
	settings = (struct settings){};
	while (argv[argc])
		argc++;
	return opt_parse(&line, argc, argv);
}

#define PARSE(...) parse((char *const[]){ "tool", __VA_ARGS__, NULL })

TEST(letters_bundle_and_options_may_follow_positionals)
{
	assert_int_equal(PARSE("1.5", "-mTp1,2", "3", "--pid=4", "-P", "5"), 0);
	assert_true(settings.milliseconds && settings.timestamp);
	assert_true(settings.interval == 1500 * NS_PER_MS && settings.count == 3);
	assert_int_equal(settings.pids.len, 4);
	assert_memory_equal(settings.pids.at, ((u32[]){ 1, 2, 4, 5 }), 4 * sizeof(u32));
}

TEST(a_tool_can_take_a_shared_letter)
{
	assert_int_equal(PARSE("-i", "sda", "--interval", "2"), 0);
	assert_string_equal(settings.disk, "sda");
	assert_int_equal(settings.interval, 2 * NS_PER_SEC);
}

TEST(what_follows_two_dashes_is_the_command)
{
	char *const argv[] = { "tool", "--", "ls", "-m", NULL };

	assert_int_equal(parse(argv), 0);
	assert_ptr_equal(command, argv + 2);
	assert_false(settings.milliseconds);
}

TEST(a_repeated_list_gains_the_items_that_are_new)
{
	assert_int_equal(PARSE("--keys", "a,f(b,2)", "--keys", "f(c,2),a", "--keys=d"), 0);
	assert_string_equal(settings.keys, "a,f(b,2),f(c,2),d");
}

TEST(an_option_can_give_the_command)
{
	assert_int_equal(PARSE("-c", " ls  -l", "-m"), 0);
	assert_true(streq(command[0], "ls") && streq(command[1], "-l") && !command[2]);
	assert_true(settings.milliseconds);
	assert_int_equal(PARSE("--exec", "my ls", "-m"), 0);
	assert_true(streq(command[0], "my ls") && streq(command[1], "-m") && !command[2]);
	assert_false(settings.milliseconds);
	assert_int_equal(PARSE("-c", " "), -EUSAGE);
	assert_int_equal(PARSE("-c", "ls", "--", "ps"), -EUSAGE);
}

TEST(each_mistake_has_its_own_message)
{
	assert_int_equal(PARSE("1", "11"), -EUSAGE);
	assert_string_equal(error_cause(), "count needs an integer from 1 to 10, not '11'");
	assert_int_equal(PARSE("--timestamp=yes"), -EUSAGE);
	assert_string_equal(error_cause(), "--timestamp takes no value");
	assert_int_equal(PARSE("-mx"), -EUSAGE);
	assert_string_equal(error_cause(), "tool has no option -x");
	assert_int_equal(PARSE("--old"), -EUSAGE);
	assert_string_equal(error_fix(), "use --new");
	assert_int_equal(PARSE("-p", "1,,2"), -EUSAGE);
	assert_int_equal(PARSE("-p", "0"), -EUSAGE);
}
