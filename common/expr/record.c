// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/expr/record.h"

#include <ctype.h>
#include <stdio.h>

#include "common/base/parse.h"

static u32 number_after(const char *text, const char *label)
{
	const char *at = strstr(text, label);
	u64 value = 0;

	if (at)
		at += strlen(label);
	return at && scan_u64(&at, &value) && value < 1 << 16 ? value : 0;
}

u32 record_id(const char *format)
{
	return number_after(format, "\nID: ");
}

static void split_declaration(struct record_field *field)
{
	const char *start = field->declaration, *end = start + strlen(start), *name;

	field->is_relative = after_prefix(start, "__rel_loc ");
	field->is_locator = field->is_relative || after_prefix(start, "__data_loc ");
	field->is_array = field->is_locator || strchr(start, '[');
	if (field->is_locator)
		start += strcspn(start, " ") + 1;
	else if (field->is_array)
		end = start + strcspn(start, "[");
	for (name = end; name > start && (isalnum((u8)name[-1]) || name[-1] == '_');)
		name--;
	snprintf(field->name, sizeof(field->name), "%.*s", (int)(end - name), name);
	snprintf(field->type, sizeof(field->type), "%.*s",
		 (int)MIN((size_t)(name - start), strcspn(start, "[")), start);
}

/* "\tfield:DECLARATION;\toffset:N;\tsize:N;\tsigned:N;" */
bool record_next_field(const char **format, struct record_field *field)
{
	for (const char *at; (at = strstr(*format, "\tfield:"));) {
		*format = at += strlen("\tfield:");
		*field = (struct record_field){ .offset = number_after(at, "offset:"),
						.size = number_after(at, "size:"),
						.is_signed = number_after(at, "signed:") };
		snprintf(field->declaration, sizeof(field->declaration), "%.*s",
			 (int)strcspn(at, ";"), at);
		split_declaration(field);
		if (!after_prefix(field->name, "common_"))
			return true;
	}
	return false;
}
