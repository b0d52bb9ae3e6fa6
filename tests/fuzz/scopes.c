// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* The walk of a file's DWARF, without the sandbox that it otherwise runs in. */
#include "tests/fuzz/fuzz.h"

#include <sanitizer/lsan_interface.h>

#include "common/sym/dwarf_inquiry.h"
#include "common/sym/namesakes.h"
#include "common/sym/scopes.h"

#define ADDRESSES 2048

static void ask_everything(struct scopes *scopes)
{
	static const char *const names[] = { "inner", "<stdin>", "total" };
	struct inquiry *inquiry = inquiry_open(scopes);
	struct buf answer = {};

	for (u32 topic = 0; topic <= ASK_COPIES; topic++) {
		for (u32 i = 0; i < 48; i++) {
			struct dwarf_question question =
				dwarf_question(topic, 512 + 8 * i, i / 3, names[i % 3]);

			answer.len = 0;
			inquiry_answer(inquiry, &question, &answer);
		}
	}
	buf_free(&answer);
	inquiry_close(inquiry);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct frame frames[READER_FRAMES_MAX];
	struct dict namesakes = {};
	struct scopes *scopes;
	u32 count;

	/* libdw leaks on some errors, which costs a reader nothing. */
	__lsan_disable();
	scopes = scopes_open(file_holding(data, size), -1, NULL, true);
	for (u64 address = 0; scopes && address < ADDRESSES; address += 3) {
		if (scopes_look_up(scopes, address, frames, &count))
			REQUIRE(!count);
		for (u32 i = 1; i < count; i++) {
			struct namesake function = { frames[i].name, frames[i].qualifier ?: "" };

			REQUIRE(*frames[i].name && strlen(frames[i].file ?: "") <= 2 * size);
			REQUIRE(strlen(namesakes_add(&namesakes, "", function, &(u32){ 0 })) < 160);
		}
	}
	if (scopes) {
		ask_everything(scopes);
		scopes_close(scopes);
	}
	namesakes_free(&namesakes);
	__lsan_enable();
	return 0;
}
