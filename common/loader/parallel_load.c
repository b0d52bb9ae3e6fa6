// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Hands BPF objects to the kernel. Most of a start is the verifier's time, so several objects load
 * at once, on threads that end before the call returns. A shared map is created by the first object
 * that has it, and any later one that has it too waits for that. Only bpf_object__load() runs
 * outside the lock.
 */
#include "common/loader/object.h"

#include <bpf/libbpf.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <unistd.h>

#include "common/base/error.h"
#include "common/loader/object_find.h"
#include "common/sys/file.h"

/* Triage runs at the highest priority, and more would gain it little. */
#define THREADS_MAX 8

struct load {
	bool started, done;
	/* The shared maps that it would create. libbpf's own names do not outlast the load. */
	string_vec creates;
};

struct queue {
	const struct load_request *request;
	struct load *loads;
	size_t nr_waiting;
	int err;
	pthread_mutex_t lock;
	pthread_cond_t progress;
};

static int explain_refusal(const struct object *object, int err)
{
	const char *name = bpf_object__name(object->handle);

	if (err == EPERM)
		return with_fix(
			fail(EPERM,
			     "the kernel refuses BPF to this process, despite its capabilities"),
			"check for a seccomp filter or a security module; before Linux 5.11, also ulimit -l");
	if (err == ENOSYS)
		return with_fix(fail(ENOSYS, "this kernel or sandbox has no bpf() system call"),
				"use a kernel built with CONFIG_BPF_SYSCALL=y");
	if (err == ENOMEM)
		return with_fix(
			fail(ENOMEM, "the kernel has no memory for the maps of %s", name),
			"lower --buffer-size or --map-size, or raise this cgroup's memory limit");
	return with_fix(
		fail(EINVAL, "the kernel rejected the BPF programs of %s: %s", name,
		     errno_text(err)),
		"run it with --debug for the verifier's log; a kernel in lockdown does this too");
}

static int find_shared(const struct shared_maps *shared, const char *map)
{
	const int *fd = dict_get(&shared->fds, map, strlen(map));

	return fd ? *fd : -1;
}

int shared_map_fd(const struct shared_maps *shared, struct map_name map)
{
	return find_shared(shared, map.text);
}

static bool creates_shared(const struct shared_maps *shared, const struct bpf_map *map)
{
	return name_has(bpf_map__name(map), NAME_SHARED) && bpf_map__autocreate(map) &&
	       find_shared(shared, bpf_map__name(map)) < 0;
}

static int reuse_shared(struct object *object, const struct shared_maps *shared)
{
	struct bpf_map *map;

	bpf_object__for_each_map(map, object->handle) {
		int fd = find_shared(shared, bpf_map__name(map));

		if (fd >= 0 && bpf_map__reuse_fd(map, fd))
			return fail_errno("cannot share the map %s", bpf_map__name(map));
	}
	return 0;
}

static void keep_shared(const struct object *object, struct shared_maps *shared)
{
	struct bpf_map *map;

	bpf_object__for_each_map(map, object->handle) {
		const char *name = bpf_map__name(map);

		if (creates_shared(shared, map))
			*(int *)dict_put(&shared->fds, name, strlen(name), sizeof(int)) =
				fcntl(bpf_map__fd(map), F_DUPFD_CLOEXEC, 0);
	}
}

/* The first object that awaits no shared map from an earlier one, or the count if none. */
static size_t next_ready(const struct queue *queue)
{
	const struct load_request *request = queue->request;
	struct dict pending = {};
	size_t i;

	for (i = 0; i < request->count; i++) {
		bool is_ready = !queue->loads[i].started;

		if (queue->loads[i].done)
			continue;
		vec_for_each(name, &queue->loads[i].creates) {
			if (find_shared(request->shared, *name) >= 0)
				continue;
			is_ready &= !dict_get(&pending, *name, strlen(*name));
			dict_put(&pending, *name, strlen(*name), 0);
		}
		if (is_ready)
			break;
	}
	dict_free(&pending);
	return i;
}

static int load_one(struct queue *queue, struct object *object)
{
	struct shared_maps *shared = queue->request->shared;
	int err = object_check_names(object) ?: reuse_shared(object, shared);

	if (err)
		return err;
	pthread_mutex_unlock(&queue->lock);
	err = bpf_object__load(object->handle);
	pthread_mutex_lock(&queue->lock);
	file_close_if_open(&object->types_fd);
	if (err)
		return explain_refusal(object, -err);
	keep_shared(object, shared);
	return 0;
}

static void *work(void *self)
{
	struct queue *queue = self;
	const struct load_request *request = queue->request;

	pthread_mutex_lock(&queue->lock);
	while (queue->nr_waiting && !queue->err) {
		size_t i = next_ready(queue);
		int err;

		if (i == request->count) {
			pthread_cond_wait(&queue->progress, &queue->lock);
			continue;
		}
		queue->loads[i].started = true;
		queue->nr_waiting--;
		err = load_one(queue, request->objects[i]);
		if (err && request->failed)
			err = request->failed(request->objects[i], err);
		queue->err = err ?: queue->err;
		queue->loads[i].done = true;
		pthread_cond_broadcast(&queue->progress);
	}
	pthread_mutex_unlock(&queue->lock);
	return NULL;
}

static size_t threads_for(const struct load_request *request)
{
	cpu_set_t cpus;

	if (request->one_at_a_time)
		return 1;
	/* It fails only on a machine with more CPUs than the set holds. */
	if (sched_getaffinity(0, sizeof(cpus), &cpus))
		return MIN(request->count, THREADS_MAX);
	return MIN(request->count, MIN((size_t)CPU_COUNT(&cpus), THREADS_MAX));
}

int objects_load(const struct load_request *request)
{
	struct queue queue = { .request = request,
			       .loads = mem_zalloc(request->count * sizeof(*queue.loads)),
			       .nr_waiting = request->count,
			       .lock = PTHREAD_MUTEX_INITIALIZER,
			       .progress = PTHREAD_COND_INITIALIZER };
	size_t wanted = threads_for(request), started = 0;
	pthread_t threads[THREADS_MAX];
	struct bpf_map *map;

	for (size_t i = 0; i < request->count; i++)
		bpf_object__for_each_map(map, request->objects[i]->handle)
			if (creates_shared(request->shared, map))
				vec_push(&queue.loads[i].creates, str_dup(bpf_map__name(map)));
	/* This thread works too, and alone if no other can be made. */
	while (started + 1 < wanted && !pthread_create(&threads[started], NULL, work, &queue))
		started++;
	work(&queue);
	while (started)
		pthread_join(threads[--started], NULL);
	for (size_t i = 0; i < request->count; i++)
		strings_free(&queue.loads[i].creates);
	free(queue.loads);
	return queue.err;
}

int object_load(struct object *object, struct shared_maps *shared)
{
	return objects_load(&(struct load_request){ &object, 1, shared });
}

void shared_maps_close(struct shared_maps *shared)
{
	const int *fd;

	dict_for_each(fd, &shared->fds)
		close(*fd);
	dict_free(&shared->fds);
}
