// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/sys/directories.h"

#include <errno.h>

#include "common/base/clock.h"
#include "common/base/path.h"

/* Past this, everything is forgotten. */
#define BYTES_MAX (16 << 20)
#define BYTES_PER_ENTRY 96

struct directory {
	char *real; /* NULL if it has never been found */
	int error;
	u64 checked_at, changes;
};

static void forget_all(struct directories *directories)
{
	struct directory *directory;

	dict_for_each(directory, &directories->known)
		free(directory->real);
	dict_free(&directories->known);
	dict_free(&directories->links);
	directories->bytes = 0;
}

/* Leaves its key for add(). */
static struct directory *find(struct directories *directories, u32 namespace, const char *path)
{
	struct buf *key = &directories->key;

	key->len = 0;
	buf_add(key, &namespace, sizeof(namespace));
	buf_add(key, path, base_name(path) - path);
	return dict_get(&directories->known, key->data, key->len);
}

static struct directory *add(struct directories *directories)
{
	const struct buf *key = &directories->key;

	if (directories->bytes > BYTES_MAX)
		forget_all(directories);
	directories->bytes += 2 * key->len + BYTES_PER_ENTRY;
	return dict_put(&directories->known, key->data, key->len, sizeof(struct directory));
}

static const char *typed_path(const struct directory *directory)
{
	return (const char *)dict_key(directory) + sizeof(u32);
}

/* `real` ends with a slash, as the key does, and is the directory's to free. */
static void set_real(struct directories *directories, struct directory *directory, char *real)
{
	const char *name = typed_path(directory);

	if (!directory->real)
		directories->bytes += strlen(real);
	free(directory->real);
	*directory = (struct directory){ real, 0, monotonic_ns(), directories->changes };
	if (streq(name, real))
		return;
	for (size_t length; *name; name += length + !!name[length]) {
		length = strcspn(name, "/");
		dict_put(&directories->links, name, length, 0);
	}
}

void directories_learn(struct directories *directories, u32 namespace, const char *typed,
		       const char *real)
{
	struct directory *directory = find(directories, namespace, typed);

	if (streq(base_name(typed), base_name(real)) && (directory || !streq(typed, real)))
		set_real(directories, directory ?: add(directories),
			 str_format("%.*s", (int)(base_name(real) - real), real));
}

void directories_see_change(struct directories *directories, const char *path)
{
	const char *name = base_name(path);

	directories->changes += !!dict_get(&directories->links, name, strlen(name));
}

static bool join(const struct directory *directory, const char *path, struct buf *real)
{
	real->len = 0;
	if (directory && directory->real)
		buf_printf(real, "%s%s", directory->real, base_name(path));
	return real->len;
}

bool directories_recall(struct directories *directories, u32 namespace, const char *path,
			struct buf *real)
{
	const struct directory *directory = find(directories, namespace, path);

	return directory && directory->changes == directories->changes &&
	       join(directory, path, real);
}

static void look_up(struct directories *directories, struct directory *directory)
{
	char real[PATH_MAX];

	directory->error = resolver_realpath(&directories->resolver, typed_path(directory), real);
	directory->checked_at = monotonic_ns();
	directory->changes = directories->changes;
	if (!directory->error)
		set_real(directories, directory, str_format("%s/", streq(real, "/") ? "" : real));
}

int directories_resolve(struct directories *directories, u32 namespace, const char *path,
			struct buf *real)
{
	struct directory *directory = find(directories, namespace, path);

	if (namespace == directories->own_namespace) {
		directory = directory ?: add(directories);
		if (!directory->checked_at || directory->changes != directories->changes ||
		    monotonic_ns() - directory->checked_at > NS_PER_SEC)
			look_up(directories, directory);
	}
	if (join(directory, path, real))
		return 0;
	return directory ? directory->error : -EXDEV;
}

void directories_free(struct directories *directories)
{
	forget_all(directories);
	buf_free(&directories->key);
	resolver_stop(&directories->resolver);
}
