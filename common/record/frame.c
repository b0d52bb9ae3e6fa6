// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/record/frame.h"

const struct frame_format frame_formats[FRAME_KINDS] = {
	[FRAME_NATIVE] = { "native", "", NULL, { "user", 8, 80 } },
	[FRAME_KERNEL] = { "kernel", "_[k]", "[kernel.kallsyms]", { "kernel", 38, 90 } },
	[FRAME_JIT] = { "jit", "_[j]", "[jit]", { "JIT", 120, 50 } },
	[FRAME_PYTHON] = { "python",
			   "_[p]",
			   "[python]",
			   { "Python", 208, 75 },
			   .is_interpreted = true },
	[FRAME_JAVASCRIPT] = { "javascript",
			       "_[js]",
			       "[javascript]",
			       { "JavaScript", 150, 55 },
			       .is_interpreted = true },
	[FRAME_PHP] = { "php", "_[php]", "[php]", { "PHP", 265, 65 }, .is_interpreted = true },
	[FRAME_RUBY] = { "ruby", "_[rb]", "[ruby]", { "Ruby", 325, 70 }, .is_interpreted = true },
	[FRAME_LABEL] = { "label", "", "[label]", { "process or mark", 220, 6 } },
};

const char *frame_label(struct buf *out, const struct frame *frame, bool with_line)
{
	out->len = 0;
	buf_puts(out, frame->name);
	buf_puts(out, frame->qualifier ?: "");
	if (with_line && frame->line)
		buf_printf(out, " (%s:%u)", base_name(frame->file ?: "?"), frame->line);
	return buf_str(out);
}
