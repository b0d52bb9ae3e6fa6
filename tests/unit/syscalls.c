// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "tests/unit/unit.h"

#include <fcntl.h>
#include <netinet/in.h>

#include "common/syscall/mount_secrets.h"
#include "common/syscall/syscall_format.h"
#include "common/syscall/syscall_text.h"

static const struct syscall_filter no_calls;

static struct syscall_record record_for(const char *name, enum syscall_abi abi)
{
	struct syscall_filter wanted = {}, filter;
	struct syscall_plans plans;
	u32 number = 0;

	syscall_filter_add(&wanted, name, 1);
	syscall_plans_make(&plans, &filter, &wanted, &no_calls);
	while (number < SYSCALLS_MAX - 1 && !wanted.kinds[abi][number])
		number++;
	assert_string_equal(syscall_name(abi, number) ?: "", name);
	return (struct syscall_record){
		.number = number, .abi = abi, .kind = filter.kinds[abi][number], .has_result = true
	};
}

static void assert_line(const struct syscall_record *call, const void *fetched, size_t size,
			const char *expected)
{
	struct syscall_text text = {};

	syscall_decode(&text, call, fetched, size);
	assert_string_equal(buf_str(&text.line), expected);
	syscall_text_free(&text);
}

TEST(calls_read_as_they_were_made)
{
	struct sockaddr_in6 address = { AF_INET6, htons(443), .sin6_addr = IN6ADDR_LOOPBACK_INIT };
	struct syscall_record call = record_for("openat", ABI_X32);

	call.args[0] = (u32)AT_FDCWD;
	call.args[1] = 0x1000;
	call.args[2] = O_WRONLY | O_CLOEXEC | 1 << 30;
	call.result = -ENOENT;
	assert_line(&call, "", 0,
		    "openat(AT_FDCWD, 0x1000, O_WRONLY|O_CLOEXEC|0x40000000) = -1 ENOENT");
	call.args[2] = O_RDWR | O_TMPFILE;
	call.args[3] = 0600;
	call.sizes[1] = 4;
	call.truncated = 1 << 1;
	call.has_result = false;
	assert_line(&call, "a\"\\b", 4,
		    "openat(AT_FDCWD, \"a\\\"\\\\b\"..., O_RDWR|O_TMPFILE, 0600) = ?");

	call = record_for("connect", ABI_NATIVE);
	call.args[2] = call.sizes[1] = sizeof(address);
	assert_line(&call, &address, sizeof(address), "connect(0, {AF_INET6, [::1]:443}, 28) = 0");
	call.args[2] = call.sizes[1] = 6;
	assert_line(&call, "\1\0\0a\0b", 6, "connect(0, {AF_UNIX, @\"a\\0b\"}, 6) = 0");
}

TEST(every_described_call_exists)
{
	for (u32 kind = KIND_RAW + 1; syscall_format(kind) != syscall_format(KIND_RAW); kind++) {
		char *names = str_dup(syscall_format(kind)->names), *rest = names;

		for (const char *name; (name = strsep(&rest, " "));)
			if (!streq(name, "send") && !streq(name, "recv") &&
			    !syscall_filter_add(&(struct syscall_filter){}, name, 1))
				assert_string_equal(name, "a call that some ABI has");
		free(names);
	}
}

TEST(no_buffer_of_a_read_or_write_is_fetched)
{
	static const char *const names[] = { "read",  "write",	"pread64", "pwrite64",
					     "readv", "writev", "sendto",  "recvfrom" };
	struct syscall_filter filter;
	struct syscall_plans plans;

	syscall_plans_make(&plans, &filter, &no_calls, &no_calls);
	for (enum syscall_abi abi = 0; abi < ABI_COUNT; abi++)
		for (size_t i = 0; i < ARRAY_SIZE(names); i++)
			assert_int_equal(
				plans.by_kind[record_for(names[i], abi).kind].args[1].fetch,
				FETCH_NOTHING);
}

/* Small numbers reach the cases that depend on a family, a command or a level. */
static void random_call(struct syscall_record *call, struct buf *fetched)
{
	static const u16 families[] = { AF_UNIX, AF_INET, AF_INET6 };

	*call = (struct syscall_record){ .result = (s64)-random_magnitude(40),
					 .number = random_magnitude(12),
					 .abi = random_magnitude(2),
					 .kind = random_u64() >> 8,
					 .subcall = random_magnitude(8),
					 .truncated = random_u64() >> 8,
					 .has_result = random_u64() >> 8 & 1 };
	for (size_t i = 0; i < SYSCALL_ARGS; i++) {
		size_t start = fetched->len;

		call->args[i] = random_u64() >> 8 & 1 ? random_magnitude(4) : random_u64() * 3;
		if (random_u64() >> 8 & 1)
			buf_add(fetched, &families[(random_u64() >> 8) % ARRAY_SIZE(families)],
				sizeof(u16));
		for (u64 pieces = random_magnitude(2); pieces; pieces--) {
			random_text(fetched, 16);
			buf_fill(fetched, 0, random_magnitude(1));
		}
		call->sizes[i] =
			(random_u64() >> 8) % 8 ? fetched->len - start : random_magnitude(16);
	}
}

TEST(any_record_decodes_to_one_line_made_of_its_arguments)
{
	struct syscall_text text = {};

	for (int round = 0; round < 50000; round++) {
		struct buf fetched = {}, expected = {};
		struct syscall_record call;
		size_t count = 0;
		char *exact;

		random_call(&call, &fetched);
		/* With no slack after it, ASan sees any overrun. */
		exact = mem_dup(buf_str(&fetched), fetched.len);
		syscall_decode(&text, &call, exact, fetched.len);
		buf_printf(&expected, "%s(", text.name);
		for (size_t at = 0; at < text.args.len; at += strlen(text.args.data + at) + 1)
			buf_printf(&expected, "%s%s", count++ ? ", " : "", text.args.data + at);
		buf_puts(&expected, ") = ");
		assert_true(count <= SYSCALL_ARGS);
		assert_non_null(after_prefix(buf_str(&text.line), buf_str(&expected)));
		assert_int_equal(strlen(text.line.data), text.line.len);
		free(exact);
		buf_free(&fetched);
		buf_free(&expected);
	}
	syscall_text_free(&text);
}

TEST(mount_secrets_are_masked)
{
	static const char *const cases[][2] = {
		{ "size=1m,,ro,", "size=1m,,ro," },
		{ "user=me,password=a,,b=c,vers=3", "user=me,password=***,vers=3" },
		{ "PASS2=\"a,b\",ro", "PASS2=***,ro" },
		{ "username=me%a,secret=b", "username=me%***,secret=***" },
		{ "sep=!user=me!pass=a,b!ro", "sep=!user=me!pass=***!ro" },
		{ "ro,,pass=a", "ro,,pass=***" },
		{ "uid=0,,pass=a", "uid=0,,pass=***" },
		{ "label=\"a,pass=b", "label=\"a,pass=***" },
		{ "url=https://me:a@b@host/x", "url=https://me:***@host/x" },
	};
	struct buf out = {};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		mask_mount_options(&out, cases[i][0]);
		assert_buf(&out, cases[i][1]);
	}
	mask_mount_value(&out, NULL, "a");
	assert_buf(&out, "***");
}

TEST(a_password_is_masked_whatever_comes_before_it)
{
	for (int round = 0; round < 20000; round++) {
		struct buf options = {}, out = {};

		random_text(&options, 24);
		options.len = strlen(buf_str(&options));
		buf_puts(&options, ",password=hunter2");
		mask_mount_options(&out, buf_str(&options));
		assert_null(strstr(buf_str(&out), "hunter2"));
		buf_free(&options);
		buf_free(&out);
	}
}
