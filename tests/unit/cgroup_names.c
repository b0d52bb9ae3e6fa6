// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "tests/unit/unit.h"

#include <sys/stat.h>
#include <unistd.h>

#include "common/sys/cgroup.h"

static u64 make_cgroup(const char *path)
{
	struct stat status;

	assert_int_equal(mkdir(path, 0700), 0);
	assert_int_equal(stat(path, &status), 0);
	return status.st_ino;
}

/* Cgroups that came and went before their names were read. */
static void churn(struct cgroup_names *names, u64 *next_id, int count)
{
	while (count--) {
		cgroup_name(names, --*next_id);
		cgroup_names_trim(names);
		assert_in_range(dict_len(&names->paths) + dict_len(&names->retired), 1, 9000);
	}
}

TEST(names_of_removed_cgroups_are_kept_for_a_while_and_no_longer)
{
	char top[] = "/tmp/cgroups-XXXXXX";
	struct cgroup_mount mount = { mkdtemp(top), "/" };
	char *stays = str_format("%s/stays", top), *goes = str_format("%s/goes", top);
	u64 staying = make_cgroup(stays), going = make_cgroup(goes), next_id = ~0ULL;
	struct cgroup_names names = {};

	cgroup_names_init(&names, &mount);
	rmdir(goes);
	churn(&names, &next_id, 5000);
	assert_string_equal(cgroup_name(&names, going), "/goes");
	churn(&names, &next_id, 20000);
	assert_string_equal(cgroup_name(&names, staying), "/stays");
	assert_memory_equal(cgroup_name(&names, going), "[cgroup ", 8);
	cgroup_names_free(&names);
	rmdir(stays);
	rmdir(top);
	free(stays);
	free(goes);
}
