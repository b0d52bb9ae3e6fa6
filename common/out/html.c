// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* The interactive flame graph: one page, with the profile as data and flame.js to draw it. */
#include "common/out/flame.h"

#include "common/base/embed.h"
#include "common/base/escape.h"

EMBED(flame_page, "common/out/flame.html");
EMBED(flame_script, "common/out/flame.js");

/* A JSON string that cannot end the script element around it. */
static void write_string(struct buf *out, const char *text)
{
	struct buf inert = {}, json = {};

	escape_text(&inert, text, strlen(text));
	escape_json(&json, inert.data, inert.len);
	for (size_t i = 0; i < json.len; i++) {
		if (json.data[i] == '<')
			buf_puts(out, "\\u003c");
		else
			buf_putc(out, json.data[i]);
	}
	buf_free(&inert);
	buf_free(&json);
}

static void end_list(struct buf *out)
{
	out->len -= out->data[out->len - 1] == ',';
	buf_putc(out, ']');
}

/* Each path is [frames shared with the last one, value, baseline value, its other frames...]. */
static void write_paths(struct buf *out, struct profile *profile)
{
	struct path **paths = profile_sorted(profile);

	buf_puts(out, ",\n\"paths\":[");
	for (size_t i = 0; i < dict_len(&profile->paths); i++) {
		size_t shared = paths_shared(i ? paths[i - 1] : NULL, paths[i]);

		buf_printf(out, "[%zu,%llu,%llu", shared, paths[i]->values[SIDE_NOW],
			   paths[i]->values[SIDE_BASELINE]);
		for (size_t level = shared; level < path_depth(paths[i]); level++) {
			buf_putc(out, ',');
			buf_u64(out, path_index(paths[i], level));
		}
		buf_puts(out, "],");
	}
	end_list(out);
	free(paths);
}

static void write_data(struct output *output, const struct summary *summary)
{
	struct flame *flame = output->state;
	struct buf *out = sink_buf(output);
	char *title = flame_title(output);
	const struct function *function;
	string_vec caption = {};

	buf_printf(out, "{\"unit\":\"%s\",\"compared\":%s,\"title\":", unit_name(flame->view->unit),
		   flame->profile.compared ? "true" : "false");
	write_string(out, title);
	buf_puts(out, ",\n\"caption\":[");
	flame_caption(output, summary, &caption);
	vec_for_each(line, &caption) {
		write_string(out, *line);
		buf_putc(out, ',');
	}
	end_list(out);
	buf_puts(out, ",\n\"colours\":[");
	for (int kind = 0; kind < FRAME_KINDS; kind++)
		buf_printf(out, "[\"%s\",%d,%d],", flame_colours[kind].name,
			   flame_colours[kind].hue, flame_colours[kind].saturation);
	end_list(out);
	buf_puts(out, ",\n\"functions\":[");
	dict_for_each(function, &flame->profile.functions) {
		buf_putc(out, '[');
		write_string(out, function->name);
		buf_printf(out, ",%d],", function->kind);
	}
	end_list(out);
	write_paths(out, &flame->profile);
	buf_putc(out, '}');
	strings_free(&caption);
	free(title);
}

static void finish(struct output *output, const struct summary *summary)
{
	struct buf *out = sink_buf(output);

	buf_puts(out, flame_page);
	buf_puts(out, "<script type=\"application/json\" id=\"profile\">\n");
	write_data(output, summary);
	buf_printf(out, "\n</script>\n<script>\n%s</script>\n</body>\n</html>\n", flame_script);
}

const struct sink html_sink = FLAME_SINK(finish);
