// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/profile/profile.h"

static u32 function_index(struct profile *profile, const struct frame *frame, bool with_line)
{
	struct buf *key = &profile->key;
	bool has_line = profile->by_line && frame->line;
	struct function *function;

	frame_label(key, frame, with_line);
	buf_putc(key, 0);
	buf_putc(key, (char)frame->kind);
	if (profile->by_module && frame_module(frame))
		buf_puts(key, frame_module(frame));
	if (has_line) {
		buf_putc(key, 0);
		buf_puts(key, frame->file ?: "");
		buf_putc(key, 0);
		buf_add(key, &frame->line, sizeof(frame->line));
	}
	function = dict_put(&profile->functions, key->data, key->len, sizeof(*function));
	if (!function->name) {
		function->name = dict_key(function);
		function->module = function->name + strlen(function->name) + 2;
		function->file = has_line ? function->module + strlen(function->module) + 1 : "";
		function->line = has_line ? frame->line : 0;
		function->kind = frame->kind;
	}
	return dict_index(function);
}

struct path *profile_add(struct profile *profile, const struct stack *stack,
			 const struct stack_style *style)
{
	enum side side = stack->baseline ? SIDE_BASELINE : SIDE_NOW;
	u32_vec *indices = &profile->indices;
	struct path *path;

	flat_set(&profile->flat, stack, style);
	if (!profile->flat.len)
		vec_push(&profile->flat,
			 (struct frame){ .name = "[no stack]", .kind = FRAME_LABEL });
	indices->len = 0;
	vec_for_each(frame, &profile->flat)
		vec_push(indices, function_index(profile, frame, style->lines));
	path = dict_put(&profile->paths, indices->at, indices->len * sizeof(u32), sizeof(*path));
	path->values[side] += stack->value;
	profile->totals[side] += stack->value;
	profile->compared |= stack->baseline;
	return path;
}

size_t profile_paths_shared(const struct path *a, const struct path *b)
{
	size_t level = 0, limit = a ? MIN(path_depth(a), path_depth(b)) : 0;

	while (level < limit && path_index(a, level) == path_index(b, level))
		level++;
	return level;
}

static int compare_functions(const void *left, const void *right)
{
	const struct function *a = *(void *const *)left, *b = *(void *const *)right;
	int order = strcmp(a->name, b->name);

	return order		    ? order
	       : a->kind != b->kind ? COMPARE(a->kind, b->kind)
				    : strcmp(a->module, b->module);
}

static int compare_paths(const void *left, const void *right, void *profile)
{
	const struct path *a = *(void *const *)left, *b = *(void *const *)right;
	size_t level = profile_paths_shared(a, b);

	if (level == path_depth(a) || level == path_depth(b))
		return COMPARE(path_depth(a), path_depth(b));
	return COMPARE(path_function(profile, a, level)->rank,
		       path_function(profile, b, level)->rank);
}

struct path **profile_sorted(struct profile *profile)
{
	void **functions = dict_sorted(&profile->functions, compare_functions);
	size_t count = dict_len(&profile->paths);
	struct path **paths = mem_dup(profile->paths.values.at, count * sizeof(void *));

	for (size_t i = 0; i < dict_len(&profile->functions); i++)
		((struct function *)functions[i])->rank = i;
	free(functions);
	qsort_r(paths, count, sizeof(void *), compare_paths, profile);
	return paths;
}

void profile_free(struct profile *profile)
{
	dict_free(&profile->functions);
	dict_free(&profile->paths);
	vec_free(&profile->flat);
	vec_free(&profile->indices);
	buf_free(&profile->key);
	*profile = (struct profile){};
}
