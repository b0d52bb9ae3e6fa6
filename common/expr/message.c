// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/expr/message.h"

#include <stdio.h>

u64 fetched_number(const struct fetched *fetched, size_t item)
{
	u64 number;

	memcpy(&number, fetched->data + fetched->program->items.at[item].offset, sizeof(number));
	return number;
}

static void write_text(const struct expr_item *item, const char *text, struct buf *out)
{
	size_t length = strnlen(text, item->size + 1);
	size_t wanted = item->precision < 0 ? length : MIN(length, (size_t)item->precision);

	buf_add(out, text, MIN(wanted, item->size));
	if (wanted > item->size)
		buf_puts(out, "[truncated]");
}

static void write_real(const struct expr_item *item, u64 bits, struct buf *out)
{
	union {
		u64 bits;
		double wide;
		float narrow;
	} real = { bits };

	buf_printf(out,
		   item->conversion == 'f'   ? "%.*f"
		   : item->conversion == 'e' ? "%.*e"
					     : "%.*g",
		   item->precision, item->size == sizeof(float) ? real.narrow : real.wide);
}

static void write_integer(const struct expr_item *item, u64 number, struct buf *out)
{
	char format[16];

	snprintf(format, sizeof(format), "%%%s%s%s*ll%c", item->alternate ? "#" : "",
		 item->plus ? "+" : "", item->zeros && !item->left ? "0" : "-",
		 item->conversion
			 ?: item->style == ITEM_SIGNED ? 'd'
						       : 'u');
	if (item->conversion == 'c')
		buf_printf(out, (u8)number ? "%c" : "\\x%02x", (u8)number);
	else
		buf_printf(out, format, item->zeros && !item->left ? item->width : 0, number);
}

static void write_enum(const struct expr_program *program, const struct expr_item *item, u64 number,
		       struct buf *out)
{
	for (u32 i = item->first_name; i < item->first_name + item->nr_names; i++) {
		if (!expr_field(program->enumerators.at[i].value ^ number, 0, 8 * item->size,
				false)) {
			buf_puts(out, program->enumerators.at[i].name);
			return;
		}
	}
	buf_printf(out, item->is_signed ? "%lld" : "%llu", number);
}

void fetched_write_item(const struct fetched *fetched, size_t index, struct buf *out)
{
	const struct expr_item *item = &fetched->program->items.at[index];
	bool is_symbol = item->style == ITEM_KERNEL_SYMBOL || item->style == ITEM_USER_SYMBOL;

	if (fetched->failed >> index & 1)
		buf_puts(out, item->is_lacking ? "[optimised out]" : "[unreadable]");
	else if (item->style == ITEM_ENUM)
		write_enum(fetched->program, item, fetched_number(fetched, index), out);
	else if (item->style == ITEM_TEXT)
		write_text(item, (const char *)fetched->data + item->offset, out);
	else if (item->style == ITEM_REAL)
		write_real(item, fetched_number(fetched, index), out);
	else if (item->style == ITEM_SIGNED || item->style == ITEM_UNSIGNED)
		write_integer(item, fetched_number(fetched, index), out);
	else if (!is_symbol ||
		 !fetched->name_address(fetched->context, item->style == ITEM_KERNEL_SYMBOL,
					fetched_number(fetched, index), out))
		buf_printf(out, "0x%llx", fetched_number(fetched, index));
}

static void pad(struct buf *out, size_t start, const struct expr_item *item)
{
	size_t length = out->len - start, padding = MAX(length, (size_t)item->width) - length;

	buf_fill(out, ' ', padding);
	if (padding && !item->left) {
		memmove(out->data + start + padding, out->data + start, length);
		memset(out->data + start, ' ', padding);
	}
}

void fetched_write_message(const struct fetched *fetched, struct buf *out)
{
	const struct expr_program *program = fetched->program;
	const char *literals = program->literals.data ?: "";
	size_t done = 0;

	for (size_t i = 0; i < program->items.len; i++) {
		const struct expr_item *item = &program->items.at[i];
		size_t start = out->len + item->literal_end - done;

		buf_add(out, literals + done, item->literal_end - done);
		done = item->literal_end;
		fetched_write_item(fetched, i, out);
		pad(out, start, item);
	}
	buf_add(out, literals + done, program->literals.len - done);
}
