// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "tests/unit/unit.h"

#include <ftw.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/sys/container_names.h"

#define ID "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define OTHER "fedcba9876543210fedcba9876543210fedcba9876543210fedcba9876543210"
#define UID "11111111-2222-3333-4444-555555555555"
#define POD \
	"/kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod11111111_2222_3333_4444_555555555555.slice"
#define IN_POD POD "/cri-containerd-" ID ".scope"
#define ALONE "/system.slice/docker-" ID ".scope"
#define OF_USER(uid) "/user.slice/user-" uid ".slice/user@" uid ".service/libpod-" ID ".scope"

#define DOCKER "/containers/" ID "/config.v2.json"
#define STORE "/containers/storage/overlay-containers/containers.json"
#define BUNDLE "/io.containerd.runtime.v2.task/k8s.io/" ID "/config.json"
#define STORED(name)                                                                       \
	"[{\"id\":\"" OTHER "\",\"names\":[\"no\"]},{\"id\":\"" ID "\",\"names\":[\"" name \
	"\",\"second\"],\"metadata\":\"{\\\"name\\\":\\\"no\\\"}\",\"flags\":{\"id\":\"no\"}}]"
#define ANNOTATED(more)                                    \
	"{\"process\":{\"env\":[]},\"annotations\":{" more \
	"\"io.kubernetes.cri.sandbox-name\":\"web-0\",\"io.kubernetes.cri.sandbox-namespace\":\"shop\"}}"
#define PASSWD "root:x:0:0::/root:/bin/sh\nshort\nann:x:1000:1000::/home/ann:/bin/sh\n"

static const struct layout {
	const char *cgroup, *name;
	const char *files[2][2];
} layouts[] = {
	{ ALONE,
	  "web",
	  { { "/var/lib/docker" DOCKER,
	      "{\"MountPoints\":{\"/v\":{\"Name\":\"no\"}},\"Name\":\"/web\"}" } } },
	{ "/docker/" ID,
	  "web",
	  { { "/etc/docker/daemon.json", "{\"data-root\": \"/srv\"}" },
	    { "/srv" DOCKER, "{\"Name\":\"/web\"}" } } },
	{ ALONE "/container", "web", { { "/var/lib" STORE, STORED("web") } } },
	{ ALONE,
	  "web",
	  { { "/run/containers/storage/vfs-containers/volatile-containers.json",
	      STORED("web") } } },
	{ ALONE,
	  "web",
	  { { "/etc/containers/storage.conf",
	      "# graphroot = \"/no\"\ngraphroot = \"/srv/containers/storage\"\n" },
	    { "/srv" STORE, STORED("web") } } },
	{ OF_USER("1000"),
	  "web",
	  { { "/etc/passwd", PASSWD }, { "/home/ann/.local/share" STORE, STORED("web") } } },
	{ ALONE, "web", { { "/var/lib/nerdctl/1935db59/names/default/web", ID } } },
	{ IN_POD,
	  "shop/web-0/my-app",
	  { { "/var/log/containers/web-0_shop_my-app-" ID ".log", "" } } },
	{ IN_POD,
	  "shop/web-0/app",
	  { { "/run/k3s/containerd" BUNDLE,
	      ANNOTATED("\"io.kubernetes.cri.container-name\":\"app\",") } } },
	{ IN_POD, "shop/web-0", { { "/run/containerd" BUNDLE, ANNOTATED("") } } },
	{ IN_POD,
	  "shop/web-0/app",
	  { { "/var/lib" STORE, STORED("k8s_app_web-0_shop_" UID "_3") } } },
	{ IN_POD, "shop/web-0", { { "/var/lib" STORE, STORED("k8s_POD_web-0_shop_" UID "_0") } } },
	{ IN_POD, "shop/web-0", { { "/var/log/pods/shop_web-0_" UID "/app/0.log", "" } } },
	{ "/kubepods/pod" UID,
	  "shop/web-0",
	  { { "/var/log/pods/shop_web-0_" UID "/app/0.log", "" } } },

	/* What is not believed. */
	{ ALONE,
	  "k8s_app_web-0_shop_" UID "_3",
	  { { "/var/lib" STORE, STORED("k8s_app_web-0_shop_" UID "_3") } } },
	{ ALONE,
	  "",
	  { { "/etc/passwd", PASSWD }, { "/home/ann/.local/share" STORE, STORED("web") } } },
	{ OF_USER("1001"),
	  "",
	  { { "/etc/passwd", PASSWD }, { "/home/ann/.local/share" STORE, STORED("web") } } },
	{ "/user.slice/user-1000.slice/pod" UID,
	  "",
	  { { "/var/log/pods/shop_web-0_" UID "/app/0.log", "" } } },
	{ ALONE, "", { { "/var/lib" STORE, STORED("shop/web-0/app") } } },
	{ ALONE, "", { { "/var/lib" STORE, STORED("web\\u001b[2J") } } },
	{ ALONE, "", { { "/var/lib/docker" DOCKER, "{\"Name\":\"/web\",\"Driver\":" } } },
	{ IN_POD, "", { { "/var/log/containers/web-0_shop_app-0123456789abcdef.log", "" } } },
};

static void write_file(const char *root, const char *name, const char *text)
{
	char *path = str_format("%s%s", root, name);
	FILE *file;

	for (char *slash = path + strlen(root); (slash = strchr(slash + 1, '/')); *slash = '/') {
		*slash = 0;
		mkdir(path, 0700);
	}
	file = fopen(path, "we");
	assert_non_null(file);
	fputs(text, file);
	fclose(file);
	free(path);
}

static int remove_one(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
	return remove(path);
}

static void remove_all(const char *root)
{
	assert_int_equal(nftw(root, remove_one, 16, FTW_DEPTH | FTW_PHYS), 0);
}

static void assert_named(struct container_namer *namer, const char *cgroup, const char *wanted)
{
	struct container_names names;
	struct cgroup_owner owner;
	struct buf name = {};

	cgroup_find_owner(cgroup, &owner);
	container_namer_find(namer, &owner, &names);
	container_write_name(&name, names.pod_namespace, names.pod, names.name);
	assert_string_equal(buf_str(&name), wanted);
	buf_free(&name);
}

TEST(each_runtimes_files_name_its_containers_and_the_name_outlasts_them)
{
	for (const struct layout *it = layouts; it < layouts + ARRAY_SIZE(layouts); it++) {
		char root[] = "/tmp/containers-XXXXXX";
		struct container_namer namer = { mkdtemp(root) };

		for (size_t i = 0; i < ARRAY_SIZE(it->files) && it->files[i][0]; i++)
			write_file(root, it->files[i][0], it->files[i][1]);
		assert_named(&namer, it->cgroup, it->name);
		remove_all(root);
		assert_named(&namer, it->cgroup, it->name);
		container_namer_free(&namer);
	}
}

TEST(a_fifo_for_a_runtimes_file_is_not_waited_for_and_a_late_file_is_read)
{
	char root[] = "/tmp/containers-XXXXXX";
	struct container_namer namer = { mkdtemp(root) };
	char *path = str_format("%s/var/lib/docker" DOCKER, root);

	write_file(root, "/var/lib/docker" DOCKER, "");
	assert_int_equal(unlink(path) || mkfifo(path, 0600), 0);
	assert_named(&namer, ALONE, "");
	unlink(path);
	write_file(root, "/var/lib/docker" DOCKER, "{\"Name\":\"/web\"}");
	assert_named(&namer, ALONE, "web");
	container_namer_free(&namer);
	remove_all(root);
	free(path);
}
