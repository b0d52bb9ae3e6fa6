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
	char *tail = strstr(line, " - "), *fields[5];
	const char *device, *type;
	u64 major, minor;

	if (!tail)
		return;
	tail += strlen(" - ");
	type = strsep(&tail, " ");
	strsep(&tail, " ");
	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		if (!(fields[i] = strsep(&line, " ")))
			return;
	device = fields[2];
	if (tail && scan_u64(&device, &major) && *device++ == ':' && scan_u64(&device, &minor))
		vec_push(&mounts->list,
			 (struct mount){ KERNEL_DEVICE(major, minor), unescape_path(fields[3]),
					 unescape_path(fields[4]), type, tail });
}

void mounts_read(struct mounts *mounts)
{
	char *rest, *line;

	mounts_free(mounts);
	mounts->read_at = monotonic_ns();
	rest = mounts->text = read_text("/proc/self/mountinfo");
	while ((line = strsep(&rest, "\n")))
		add_mount(mounts, line);
}

/* What is left of a path below a folder, or NULL if it is elsewhere. */
static const char *below(const char *path, const char *folder)
{
	const char *rest = streq(folder, "/") ? path : after_prefix(path, folder);

	return rest && (!*rest || *rest == '/') ? rest : NULL;
}

const struct mount *mounts_containing(const struct mounts *mounts, const char *path)
{
	const struct mount *deepest = NULL;

	vec_for_each(mount, &mounts->list)
		if (below(path, mount->path) &&
		    (!deepest || strlen(mount->path) >= strlen(deepest->path)))
			deepest = mount;
	return deepest;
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
	const struct mount *mount = find_showing(mounts, device, inner);

	if (!mount && (!mounts->text || monotonic_ns() - mounts->read_at > NS_PER_SEC)) {
		mounts_read(mounts);
		mount = find_showing(mounts, device, inner);
	}
	out->len = 0;
	if (mount)
		buf_printf(out, "%s%s", streq(mount->path, "/") ? "" : mount->path,
			   below(inner, mount->root));
	else
		buf_printf(out, "[%u:%u]%s", KERNEL_MAJOR(device), KERNEL_MINOR(device), inner);
	return buf_str(out);
}

void mounts_free(struct mounts *mounts)
{
	vec_free(&mounts->list);
	free(mounts->text);
	mounts->text = NULL;
}
