// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/sys/mounts.h"

#include "common/base/clock.h"
#include "common/base/parse.h"
#include "common/sys/file.h"

/* mountinfo writes a space as \040. */
static char *unescape_path(char *path)
{
	char *out = path;

	for (const char *text = path; *text;) {
		if (*text == '\\' && strspn(text + 1, "01234567") >= 3) {
			*out++ = (char)((text[1] - '0') << 6 | (text[2] - '0') << 3 |
					(text[3] - '0'));
			text += 4;
		} else {
			*out++ = *text++;
		}
	}
	*out = 0;
	return path;
}

static void add_mount(struct mounts *mounts, char *line)
{
	char *tail = strstr(line, " - "), *fields[6];
	const char *device, *type;
	u64 id, major, minor;

	if (!tail)
		return;
	tail += strlen(" - ");
	type = strsep(&tail, " ");
	strsep(&tail, " ");
	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		if (!(fields[i] = strsep(&line, " ")))
			return;
	device = fields[2];
	if (tail && parse_u64(fields[0], &id) && scan_u64(&device, &major) && *device++ == ':' &&
	    scan_u64(&device, &minor))
		vec_push(&mounts->list,
			 (struct mount){ KERNEL_DEVICE(major, minor), unescape_path(fields[3]),
					 unescape_path(fields[4]), type, tail, id,
					 after_prefix(fields[5], "ro") != NULL });
}

void mounts_parse(struct mounts *mounts, char *text)
{
	char *rest, *line;

	mounts_free(mounts);
	mounts->read_at = monotonic_ns();
	rest = mounts->text = text;
	while ((line = strsep(&rest, "\n")))
		add_mount(mounts, line);
}

void mounts_read(struct mounts *mounts)
{
	mounts_parse(mounts, file_read_text("/proc/self/mountinfo"));
}

/* What is left of a path below a directory, or NULL if it is elsewhere. */
static const char *below(const char *path, const char *directory)
{
	const char *rest = streq(directory, "/") ? path : after_prefix(path, directory);

	return rest && (!*rest || *rest == '/') ? rest : NULL;
}

const struct mount *mounts_first_below(const struct mounts *mounts, const char *path)
{
	vec_for_each(mount, &mounts->list)
		if (below(mount->path, path) && !streq(mount->path, path))
			return mount;
	return NULL;
}

static const struct mount *find_showing(const struct mounts *mounts, u32 device, const char *inner)
{
	vec_for_each(mount, &mounts->list)
		if (mount->device == device && below(inner, mount->root))
			return mount;
	return NULL;
}

const char *mounts_locate(struct mounts *mounts, u32 device, const char *inner, struct buf *out)
{
	const struct mount *mount;

	/* A filesystem may have moved, or its device number gone to another. */
	if (!mounts->text || monotonic_ns() - mounts->read_at > NS_PER_SEC)
		mounts_read(mounts);
	mount = find_showing(mounts, device, inner);
	out->len = 0;
	if (mount)
		buf_printf(out, "%s%s", streq(mount->path, "/") ? "" : mount->path,
			   below(inner, mount->root));
	else
		buf_printf(out, "[%u:%u]%s", KERNEL_MAJOR(device), KERNEL_MINOR(device), inner);
	return buf_str(out);
}

bool list_has(const char *list, const char *item, size_t length)
{
	for (;;) {
		size_t span = strcspn(list, ",");

		if (span == length && !strncmp(list, item, length))
			return true;
		if (!list[span])
			return false;
		list += span + 1;
	}
}

void mounts_free(struct mounts *mounts)
{
	vec_free(&mounts->list);
	free(mounts->text);
	mounts->text = NULL;
}
