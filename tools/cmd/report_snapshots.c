// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "tools/cmd/report_snapshots.h"

#include <fcntl.h>
#include <unistd.h>

#include "common/base/dict.h"
#include "common/base/error.h"
#include "common/base/json_scan.h"
#include "common/sys/file.h"
#include "tools/cmd/table.h"
#include "tools/lib/snapshots.h"

#define REPORT_BYTES_MAX (64 << 20)
#define LINE_BYTES_MAX (1 << 20)

struct row {
	u64 findings;
	const char *time, *trigger, *path, *name, *kind, *severity, *title, *words;
};

static const struct column columns[] = {
	COLUMN(struct row, time, COL_STRING, "time", NULL, 0),
	COLUMN(struct row, trigger, COL_STRING, "trigger", NULL, 0),
	COLUMN(struct row, path, COL_STRING, "path", NULL, 0),
	COLUMN(struct row, name, COL_STRING, NULL, "SNAPSHOT", -41),
	COLUMN(struct row, kind, COL_STRING, "kind", NULL, 0),
	COLUMN(struct row, severity, COL_STRING, "severity", "SEVERITY", -8),
	COLUMN(struct row, title, COL_STRING, "title", NULL, 0),
	COLUMN(struct row, words, COL_STRING, NULL, "FIRST FINDING", 0),
	COLUMN(struct row, findings, COL_UINT, "findings", NULL, 0),
	{},
};

struct reading {
	struct row row;
	struct dict texts;
	bool is_whole;
};

static const char *keep(struct reading *reading, const char *text)
{
	return text ? dict_intern(&reading->texts, text) : NULL;
}

/* Takes the text if a row has a place for that key of that type of line. */
static bool take_text(struct reading *reading, struct json_scan *scan, const char *type,
		      const char *key)
{
	struct row *row = &reading->row;
	const struct {
		const char *type, *key, **place;
	} places[] = {
		{ "trigger", "time", &row->time },   { "trigger", "trigger", &row->trigger },
		{ "finding", "kind", &row->kind },   { "finding", "severity", &row->severity },
		{ "finding", "title", &row->title },
	};

	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		if (!streq(places[i].type, type) || !streq(places[i].key, key) || *places[i].place)
			continue;
		*places[i].place = keep(reading, json_string(scan));
		return true;
	}
	return false;
}

static int read_line(void *context, char *line, size_t size)
{
	struct reading *reading = context;
	struct json_scan scan = { line };
	const char *type = "", *key;
	size_t count = 0;

	if (!json_peek(&scan))
		return 0;
	while ((key = json_next_key(&scan, &count))) {
		if (streq(key, "type"))
			type = keep(reading, json_string(&scan)) ?: "";
		else if (!take_text(reading, &scan, type, key))
			json_skip(&scan);
	}
	reading->row.findings += streq(type, "finding");
	reading->is_whole = streq(type, "summary");
	json_scan_free(&scan);
	return scan.failed ? -EINVAL : 0;
}

/* One that cannot be read is listed all the same, with the reason. */
static void add_snapshot(struct table *table, const char *path)
{
	char *file = str_format("%s/" SNAPSHOT_REPORT, path), *words;
	int fd = file_open_regular(AT_FDCWD, file, true), err = fd < 0 ? -errno : 0;
	struct reading reading = { .row = { .path = path, .name = base_name(path) } };
	struct row *row = &reading.row;

	err = err ?: file_read_lines(fd, LINE_BYTES_MAX, REPORT_BYTES_MAX, read_line, &reading);
	if (err || !reading.is_whole) {
		words = str_format("cannot read %s: %s", file,
				   err && err != -EINVAL ? errno_text(-err) : "it is damaged");
		*row = (struct row){ .path = path, .name = row->name, .findings = UNKNOWN };
		vec_push(&table->summary.notes, str_dup(words));
	} else {
		words = row->findings ? str_format("%s: %s", row->kind ?: "", row->title ?: "")
				      : str_dup("none");
	}
	row->words = words;
	table_add(table, row);
	file_close_if_open(&fd);
	dict_free(&reading.texts);
	free(words);
	free(file);
}

int report_snapshots(const char *path, const struct output_options *options)
{
	struct table table = TABLE_OF_ROWS("report", columns);
	int directory = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC), err;
	string_vec names = {};
	bool is_one;

	if (directory < 0 || snapshots_list(directory, &names)) {
		err = with_fix(fail_errno("cannot read %s", path), "snapshots are for root alone");
		file_close_if_open(&directory);
		return err;
	}
	is_one = !names.len && !faccessat(directory, SNAPSHOT_REPORT, F_OK, 0);
	close(directory);
	if (!names.len && !is_one) {
		vec_push(
			&table.summary.notes,
			str_format(
				"%s has no snapshots of a recorder; for profiles, name their files",
				path));
		say("%s", *vec_last(&table.summary.notes));
	}
	table.options = *options;
	err = table_open(&table);
	if (!err && is_one)
		add_snapshot(&table, path);
	for (size_t i = 0; !err && i < names.len; i++) {
		char *each =
			str_format("%s%s%s", path, has_suffix(path, "/") ? "" : "/", names.at[i]);

		add_snapshot(&table, each);
		free(each);
	}
	strings_free(&names);
	return table_close(&table, err);
}
