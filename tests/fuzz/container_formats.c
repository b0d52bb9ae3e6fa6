// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "tests/fuzz/fuzz.h"

#include "common/sys/cgroup.h"
#include "common/sys/container_formats.h"

/* A slash would let one name pass for a pod's and a container's. */
static void check_name(const char *name, size_t size)
{
	REQUIRE(strnlen(name, size) < size);
	for (; *name; name++)
		REQUIRE(*name > ' ' && *name != '/');
}

static void check(const struct container_names *names)
{
	check_name(names->name, sizeof(names->name));
	check_name(names->pod, sizeof(names->pod));
	check_name(names->pod_namespace, sizeof(names->pod_namespace));
	REQUIRE(!*names->pod == !*names->pod_namespace);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = memcpy(mem_zalloc(size + 1), data, size);
	struct container_names names = {}, *each;
	struct cgroup_owner owner;
	struct dict list = {};

	container_parse_storage(&list, text);
	container_parse_log_name(&list, text);
	container_parse_pod_directory(&list, text);
	dict_for_each(each, &list) {
		container_split_cri_name(each, "uid");
		check(each);
	}
	container_parse_docker(&names, text);
	container_parse_bundle(&names, text);
	check(&names);
	free(container_parse_data_root(text));
	free(container_parse_graphroot(text));
	cgroup_find_owner(text, &owner);
	REQUIRE(owner.pod_path_length <= size && strlen(owner.pod_uid) <= POD_UID_LENGTH);
	dict_free(&list);
	free(text);
	return 0;
}
