// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* A loaded BPF object: its hooks, its window and its losses. Nothing is ever pinned. */
#include "common/trace/probe.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <pthread.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "common/base/error.h"
#include "common/sys/file.h"

#define ITERATOR_STEP 64
#define CLOSERS_MAX 256
#define CLOSER_STACK_SIZE (256 << 10)

static struct bpf_program *find_program(const struct probe *probe, const char *name)
{
	return bpf_object__find_program_by_name(probe->object, name);
}

int probe_program_fd(const struct probe *probe, const char *program)
{
	return bpf_program__fd(find_program(probe, program));
}

int probe_fill_array(const struct probe *probe, const char *map, const void *values, u32 count,
		     size_t size)
{
	int fd = probe_map_fd(probe, map);

	for (u32 i = 0; i < count; i++)
		if (bpf_map_update_elem(fd, &i, (const char *)values + i * size, BPF_ANY))
			return fail_errno("cannot fill the map %s", map);
	return 0;
}

void probe_preallocate(struct probe *probe)
{
	struct bpf_map *map;

	bpf_object__for_each_map(map, probe->object)
		if (bpf_map__type(map) == BPF_MAP_TYPE_HASH)
			bpf_map__set_map_flags(map, 0);
}

void probe_set_sizes(struct probe *probe, const char *name, u32 key_size, u32 value_size)
{
	struct bpf_map *map = bpf_object__find_map_by_name(probe->object, name);

	bpf_map__set_key_size(map, key_size);
	bpf_map__set_value_size(map, value_size);
}

u32 map_capacity(int map_fd)
{
	struct bpf_map_info info = {};
	u32 size = sizeof(info);

	return map_fd < 0 || bpf_obj_get_info_by_fd(map_fd, &info, &size) ? 0 : info.max_entries;
}

static int refuse_attach(const struct bpf_program *program)
{
	return with_fix(fail_errno("cannot attach to %s", bpf_program__section_name(program)),
			"run it with --debug for libbpf's log");
}

static int set_hook(struct hook *hook, bool attached)
{
	if (!attached) {
		bpf_link__destroy(hook->link);
		hook->link = NULL;
	} else if (!hook->link) {
		hook->link = bpf_program__attach(hook->program);
	}
	return attached && !hook->link ? refuse_attach(hook->program) : 0;
}

int probe_set_hook(struct probe *probe, const char *tracepoint, bool attached)
{
	int err = 0;

	vec_for_each(hook, &probe->hooks)
		if (streq(base_name(bpf_program__section_name(hook->program)), tracepoint))
			err = err ?: set_hook(hook, attached);
	return err;
}

int probe_attach(struct probe *probe)
{
	struct bpf_program *program;

	bpf_object__for_each_program(program, probe->object) {
		int err;

		if (!bpf_program__autoload(program) ||
		    bpf_program__expected_attach_type(program) != BPF_TRACE_RAW_TP)
			continue;
		vec_push(&probe->hooks, (struct hook){ program });
		err = set_hook(vec_last(&probe->hooks), true);
		if (err)
			return err;
	}
	while (probe->kprobes.len) {
		struct kprobe kprobe = probe->kprobes.at[--probe->kprobes.len];

		if (!probe_attach_event(probe, kprobe.program, kprobe.fd))
			return -EIO;
	}
	return 0;
}

struct bpf_link *probe_attach_event(struct probe *probe, const char *name, int event_fd)
{
	struct bpf_program *program = find_program(probe, name);
	struct bpf_link *link = bpf_program__attach_perf_event(program, event_fd);

	if (link) {
		vec_push(&probe->links, link);
	} else {
		refuse_attach(program);
		close(event_fd);
	}
	return link;
}

void probe_detach_link(struct probe *probe, struct bpf_link *link)
{
	vec_for_each(slot, &probe->links) {
		if (*slot == link) {
			*slot = probe->links.at[--probe->links.len];
			bpf_link__destroy(link);
			return;
		}
	}
}

static void *close_descriptor(void *fd)
{
	close(*(int *)fd);
	return NULL;
}

/* Each close waits for a grace period, which those that run at once can share. */
void probe_close_descriptors(struct probe *probe, size_t kept)
{
	pthread_t closers[CLOSERS_MAX];
	pthread_attr_t attributes;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, CLOSER_STACK_SIZE);
	while (probe->descriptors.len > kept) {
		size_t count = 0;

		while (probe->descriptors.len > kept && count < CLOSERS_MAX) {
			int *fd = &probe->descriptors.at[--probe->descriptors.len];

			if (pthread_create(&closers[count], &attributes, close_descriptor, fd))
				close_descriptor(fd);
			else
				count++;
		}
		while (count)
			pthread_join(closers[--count], NULL);
	}
	pthread_attr_destroy(&attributes);
}

void probe_detach(struct probe *probe)
{
	probe_close_descriptors(probe, 0);
	vec_free(&probe->descriptors);
	vec_for_each(hook, &probe->hooks)
		set_hook(hook, false);
	vec_free(&probe->hooks);
	vec_for_each(link, &probe->links)
		bpf_link__destroy(*link);
	vec_free(&probe->links);
}

bool probe_run_program(const struct probe *probe, const char *program, u64 argument)
{
	LIBBPF_OPTS(bpf_test_run_opts, options, .ctx_in = &argument,
		    .ctx_size_in = sizeof(argument));

	return !bpf_prog_test_run_opts(probe_program_fd(probe, program), &options) &&
	       options.retval;
}

long probe_iterate(struct probe *probe, const char *name, void (*pause)(void *context),
		   void *context)
{
	struct bpf_program *program = find_program(probe, name);
	struct bpf_link *link;
	char bytes[ITERATOR_STEP];
	long total;
	int fd;

	if (probe->runtime.unlisted)
		return 0;
	link = bpf_program__attach_iter(program, NULL);
	fd = link ? bpf_iter_create(bpf_link__fd(link)) : -1;
	total = fd < 0 ? refuse_attach(program) : 0;
	while (total >= 0) {
		ssize_t size = read(fd, bytes, sizeof(bytes));

		if (!size)
			break;
		if (size > 0)
			total += size;
		else if (errno != EAGAIN)
			total = fail_errno("cannot list the running tasks");
		if (pause)
			pause(context);
	}
	if (fd >= 0)
		close(fd);
	bpf_link__destroy(link);
	return total;
}

/* The kernel skips a program that is already running on this CPU, and counts that. */
static u64 misses_of(int program)
{
	struct bpf_prog_info info = {};
	u32 size = sizeof(info);

	return program < 0 || bpf_obj_get_info_by_fd(program, &info, &size) ? 0
									    : info.recursion_misses;
}

static u64 count_misses(const struct probe *probe)
{
	struct bpf_program *program;
	const int *instance;
	u64 misses = 0;

	bpf_object__for_each_program(program, probe->object)
		if (bpf_program__autoload(program))
			misses += misses_of(bpf_program__fd(program));
	dict_for_each(instance, &probe->instances)
		misses += misses_of(*instance);
	return misses;
}

int probe_set_window(struct probe *probe, bool open, u32 generation)
{
	bool was_open = probe->window.open;
	u32 zero = 0;

	if (open && !was_open)
		probe->misses_at_open = count_misses(probe);
	probe->window = (struct window){ open, generation };
	if (bpf_map_update_elem(probe_map_fd(probe, ".data.window"), &zero, &probe->window, 0))
		return fail_errno("cannot start or stop %s", bpf_object__name(probe->object));
	if (was_open)
		probe->misses = count_misses(probe) - probe->misses_at_open;
	return 0;
}

void probe_add_losses(const struct probe *probe, u64 lost_by[LOSS_REASONS])
{
	int nr_cpus = libbpf_num_possible_cpus();
	u64 *counts = mem_zalloc(nr_cpus * sizeof(*counts));

	for (u32 reason = 0; reason < LOSS_REASONS; reason++)
		if (!bpf_map_lookup_elem(probe_map_fd(probe, "losses"), &reason, counts))
			for (int cpu = 0; cpu < nr_cpus; cpu++)
				lost_by[reason] += counts[cpu];
	lost_by[LOSS_RECURSION] += probe->misses;
	free(counts);
}

void probe_close(struct probe *probe)
{
	int *instance;

	probe_detach(probe);
	dict_for_each(instance, &probe->instances)
		close_if_open(instance);
	dict_free(&probe->instances);
	vec_for_each(kprobe, &probe->kprobes)
		close(kprobe->fd);
	vec_free(&probe->kprobes);
	if (probe->object)
		close_if_open(&probe->types_fd);
	bpf_object__close(probe->object);
	*probe = (struct probe){};
}
