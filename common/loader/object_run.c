// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * A loaded BPF object: its links, its window and its losses. Programs are attached one by one, so
 * they start nothing until the window opens, with one write to a map; the same write switches the
 * generation. Nothing is ever pinned, so the kernel takes it all back however the process ends.
 */
#include "common/loader/object.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <pthread.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "common/base/buf.h"
#include "common/base/error.h"
#include "common/loader/object_find.h"
#include "common/loader/program_copy.h"
#include "common/loader/syscall_fentry.h"
#include "common/sys/file.h"

#define ITERATOR_STEP 64 /* between pauses */
#define ITERATOR_READ_SIZE 16384
#define CLOSERS_MAX 256
#define CLOSER_STACK_SIZE (256 << 10)

int object_fill_array(const struct object *object, struct map_name map, const void *values,
		      u32 count, size_t size)
{
	int fd = object_map_fd(object, map);

	if (fd == -ENOENT)
		return object_check_names(object);
	for (u32 i = 0; i < count; i++)
		if (bpf_map_update_elem(fd, &i, (const char *)values + i * size, BPF_ANY))
			return fail_errno("cannot fill the map %s", map.text);
	return 0;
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

static int set_attached(struct tracepoint_program *tp, bool attached)
{
	if (!attached) {
		bpf_link__destroy(tp->link);
		tp->link = NULL;
	} else if (!tp->link) {
		tp->link = bpf_program__attach(tp->program);
	}
	return attached && !tp->link ? refuse_attach(tp->program) : 0;
}

int object_set_tracepoint(struct object *object, const char *tracepoint, bool attached)
{
	int err = 0;

	vec_for_each(tp, &object->tracepoints)
		if (streq(base_name(bpf_program__section_name(tp->program)), tracepoint))
			err = err ?: set_attached(tp, attached);
	return err;
}

void object_leave_out_tracepoint(struct object *object, const char *tracepoint)
{
	struct bpf_program *program;

	bpf_object__for_each_program(program, object->handle)
		if (streq(base_name(bpf_program__section_name(program)), tracepoint))
			bpf_program__set_autoload(program, false);
}

int object_attach(struct object *object)
{
	bool on_wrappers = object_attach_wrappers(object);
	struct bpf_program *program;

	bpf_object__for_each_program(program, object->handle) {
		int err;

		if (!bpf_program__autoload(program) ||
		    bpf_program__expected_attach_type(program) != BPF_TRACE_RAW_TP ||
		    (on_wrappers && program_is_on_syscalls(program)))
			continue;
		vec_push(&object->tracepoints, (struct tracepoint_program){ program });
		err = set_attached(vec_last(&object->tracepoints), true);
		if (err)
			return err;
	}
	while (object->kprobes.len) {
		struct kprobe kprobe = object->kprobes.at[--object->kprobes.len];

		if (!object_attach_event(object, kprobe.program, kprobe.fd))
			return -EIO;
	}
	return object_check_names(object);
}

struct bpf_link *object_attach_event(struct object *object, struct program_name name, int event_fd)
{
	struct bpf_program *program = object_program(object, name);
	struct bpf_link *link;

	if (!program) {
		object_check_names(object);
		close(event_fd);
		return NULL;
	}
	link = bpf_program__attach_perf_event(program, event_fd);
	if (link) {
		vec_push(&object->links, link);
	} else {
		refuse_attach(program);
		close(event_fd);
	}
	return link;
}

void object_detach_link(struct object *object, struct bpf_link *link)
{
	vec_for_each(slot, &object->links) {
		if (*slot == link) {
			*slot = object->links.at[--object->links.len];
			bpf_link__destroy(link);
			return;
		}
	}
}

static void *close_fd(void *fd)
{
	close(*(int *)fd);
	return NULL;
}

/* Each close waits for a grace period, which those that run at once can share. */
void object_close_fds(struct object *object, size_t kept)
{
	pthread_t closers[CLOSERS_MAX];
	pthread_attr_t attributes;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, CLOSER_STACK_SIZE);
	while (object->fds.len > kept) {
		size_t count = 0;

		while (object->fds.len > kept && count < CLOSERS_MAX) {
			int *fd = &object->fds.at[--object->fds.len];

			if (pthread_create(&closers[count], &attributes, close_fd, fd))
				close_fd(fd);
			else
				count++;
		}
		while (count)
			pthread_join(closers[--count], NULL);
	}
	pthread_attr_destroy(&attributes);
}

void object_detach(struct object *object)
{
	object_close_fds(object, 0);
	vec_free(&object->fds);
	vec_for_each(tp, &object->tracepoints)
		set_attached(tp, false);
	vec_free(&object->tracepoints);
	vec_for_each(link, &object->links)
		bpf_link__destroy(*link);
	vec_free(&object->links);
}

bool object_run_program(const struct object *object, struct program_name program, u64 argument)
{
	LIBBPF_OPTS(bpf_test_run_opts, options, .ctx_in = &argument,
		    .ctx_size_in = sizeof(argument));

	return !bpf_prog_test_run_opts(object_program_fd(object, program), &options) &&
	       options.retval;
}

static long iterate(struct object *object, struct program_name name, struct buf *out,
		    void (*pause)(void *context), void *context)
{
	struct bpf_program *program = object_program(object, name);
	struct bpf_link *link;
	char bytes[ITERATOR_READ_SIZE];
	long total = 0;
	int fd;

	if (!program)
		return object_check_names(object);
	if (object->load_config.unlisted)
		return 0;
	link = bpf_program__attach_iter(program, NULL);
	fd = link ? bpf_iter_create(bpf_link__fd(link)) : -1;
	if (fd < 0 && errno == EMFILE)
		object->missed_listing = true;
	else if (fd < 0)
		total = refuse_attach(program);
	while (fd >= 0 && total >= 0) {
		ssize_t size = read(fd, bytes, pause ? ITERATOR_STEP : sizeof(bytes));

		if (!size)
			break;
		if (size > 0)
			total += size;
		else if (errno != EAGAIN)
			total = fail_errno("cannot list the running tasks");
		if (size > 0 && out)
			buf_add(out, bytes, size);
		if (pause)
			pause(context);
	}
	if (fd >= 0)
		close(fd);
	bpf_link__destroy(link);
	return total;
}

long object_iterate(struct object *object, struct program_name program,
		    void (*pause)(void *context), void *context)
{
	return iterate(object, program, NULL, pause, context);
}

int object_read_iterator_if_present(struct object *object, struct program_name name,
				    struct buf *out)
{
	long size = object_has_enabled(object, name) ? iterate(object, name, out, NULL, NULL) : 0;

	return (int)MIN(size, 0);
}

/* The kernel skips a program that is already running on this CPU, and counts that. */
static u64 misses_of(int program, const char *exempt)
{
	struct bpf_prog_info info = {};
	u32 size = sizeof(info);

	if (program < 0 || bpf_obj_get_info_by_fd(program, &info, &size))
		return 0;
	return exempt && has_suffix(info.name, exempt) ? 0 : info.recursion_misses;
}

static u64 count_misses(const struct object *object)
{
	struct bpf_program *program;
	const int *instance;
	u64 misses = 0;

	bpf_object__for_each_program(program, object->handle)
		if (bpf_program__autoload(program) &&
		    !(object->miss_exempt &&
		      has_suffix(bpf_program__name(program), object->miss_exempt)))
			misses += misses_of(bpf_program__fd(program), NULL);
	dict_for_each(instance, &object->instances)
		misses += misses_of(*instance, object->miss_exempt);
	return misses;
}

int object_set_window(struct object *object, bool open, u32 generation)
{
	bool was_open = object->window.open;
	u32 zero = 0;

	if (open && !was_open)
		object->misses_at_open = count_misses(object) - object->misses;
	object->window = (struct window){ open, generation };
	if (bpf_map_update_elem(object_map_fd(object, DATA_window), &zero, &object->window, 0))
		return fail_errno("cannot start or stop %s", bpf_object__name(object->handle));
	if (was_open && !open)
		object->misses = count_misses(object) - object->misses_at_open;
	return object_check_names(object);
}

void object_add_losses(const struct object *object, u64 lost_by[LOSS_REASONS])
{
	int nr_cpus = libbpf_num_possible_cpus();
	u64 *counts = mem_zalloc(nr_cpus * sizeof(*counts));

	for (u32 reason = 0; reason < LOSS_REASONS; reason++)
		if (!bpf_map_lookup_elem(object_map_fd(object, MAP_losses), &reason, counts))
			for (int cpu = 0; cpu < nr_cpus; cpu++)
				lost_by[reason] += counts[cpu];
	lost_by[LOSS_RECURSION] += object->window.open
					   ? count_misses(object) - object->misses_at_open
					   : object->misses;
	free(counts);
}

bool object_has_overflowed(const struct object *object, enum overflow kind)
{
	bool overflowed[OVERFLOW_KINDS];
	u32 zero = 0;

	return object_has_map(object, DATA_overflows) &&
	       !bpf_map_lookup_elem(object_map_fd(object, DATA_overflows), &zero, overflowed) &&
	       overflowed[kind];
}

void object_close(struct object *object)
{
	struct bpf_program *program;
	int *instance;

	if (object->lacked.name)
		say(LACKED_NAME_FORMAT, bpf_object__name(object->handle), object->lacked.kind,
		    object->lacked.name);
	object_detach(object);
	object_detach_wrappers(object);
	dict_for_each(instance, &object->instances)
		file_close_if_open(instance);
	dict_free(&object->instances);
	vec_for_each(kprobe, &object->kprobes)
		close(kprobe->fd);
	vec_free(&object->kprobes);
	if (object->handle) {
		file_close_if_open(&object->types_fd);
		bpf_object__for_each_program(program, object->handle)
			program_forget(program);
	}
	bpf_object__close(object->handle);
	*object = (struct object){};
}
