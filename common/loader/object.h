/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * One BPF object through its life: open, configure, adapt, load, attach, close. It owns its maps,
 * programs and links, and the file descriptors that it hands out, until object_close(). A zeroed
 * one may be closed.
 *
 * A name that the object lacks is an error, unless the call says `_if_present` or asks `_has_`.
 * A call that can fail does so at once. After any other, the next of object_adapt(), object_load(),
 * object_attach() and object_set_window() fails; if none is left, object_close() prints it.
 */
#pragma once

#include "bpf/abi/load_config.h"
#include "bpf/abi/overflow.h"
#include "common/base/dict.h"
#include "common/base/embed.h"
#include "common/loader/kernel.h"
#include "common/loader/names.h"

struct bpf_map;
struct buf;

struct object_image {
	const char *name, *start, *end;
};

/* Defines name_image from bpf/name.bpf.c. */
#define BPF_IMAGE(name)                      \
	EMBED(name##_bytes, #name ".bpf.o"); \
	const struct object_image name##_image = { #name, name##_bytes, name##_bytes_end }

struct kprobe {
	struct program_name program;
	int fd; /* its perf event, until it is attached */
};

/* A tracepoint program, and its link while it is attached. */
struct tracepoint_program {
	struct bpf_program *program;
	struct bpf_link *link;
};

struct lacked_name {
	const char *kind, *name;
};

struct object {
	struct bpf_object *handle;
	struct lacked_name lacked; /* the first, until it is reported */
	int types_fd;		   /* what libbpf relocates against, until it has */
	struct load_config load_config;
	struct window window;
	VEC(struct tracepoint_program) tracepoints;
	VEC(struct bpf_link *) links; /* of all other programs */
	VEC(struct kprobe) kprobes;
	/* the file descriptors of its programs' copies: see program_copy.h */
	struct dict instances;
	VEC(int) fds;		/* of their links */
	u64_vec wrappers;	/* see syscall_fentry.h */
	VEC(int) wrapper_links; /* slow to close, so they outlast object_detach() and the report */
	u32 cap;		/* on its tables, or 0 */
	bool resized;		/* by the user */
	bool small_rings;	/* they grow little with the CPUs */
	/* an iterator found no file descriptor, which must not cost the report */
	bool missed_listing;
	const char
		*miss_exempt; /* the suffix of programs whose skipped runs the tool finds itself */
	u64 misses_at_open, misses; /* runs that the kernel skipped while the window was open */
};

/*
 * The maps named shared_*, which the first object to load creates and the others reuse. It has its
 * own file descriptors, so the maps outlast that object.
 */
struct shared_maps {
	struct dict fds;
};

int object_open(struct object *object, const struct object_image *image);

/* Sets the object's CONFIG(), or other constants by their section. */
#define object_configure(object, config) \
	object_set_constants(object, RODATA_config, config, sizeof(*(config)))
int object_set_constants(struct object *object, struct rodata_name section, const void *data,
			 size_t size);
int object_set_constants_if_present(struct object *object, struct rodata_name section,
				    const void *data, size_t size);
/* What object_set_constants() gave that section, or NULL if the object lacks it. */
const void *object_constants(const struct object *object, struct rodata_name section);
/* A program whose section starts with '?' is loaded only on request. */
void object_enable(struct object *object, struct program_name program, bool enabled);
/* Disables all its programs on that tracepoint, if it has any. */
void object_leave_out_tracepoint(struct object *object, const char *tracepoint);
bool object_has_enabled(const struct object *object, struct program_name program);
/* Enables those tracepoint programs, of the ones whose name has this prefix, that can attach. */
void object_enable_available(struct object *object, struct program_prefix prefix,
			     const struct kernel *kernel);
/*
 * Enables a "?kprobe" or "?kretprobe" program on the first of these functions that the kernel can
 * probe. The list ends with NULL. False if there is none, or no kprobes at all.
 */
bool object_enable_kprobe(struct object *object, struct program_name program,
			  const char *const *functions);
/* Leaves out a TASK_STATE() that no enabled program uses. It goes by its MAP_*_storage. */
void object_drop_task_state(struct object *object, struct map_name storage);
/* Leaves out a map that this run's constants keep its programs from reaching. */
void object_drop_map(struct object *object, struct map_name map);
void object_resize(struct object *object, struct map_name map, u32 entries);
void object_resize_if_present(struct object *object, struct map_name map, u32 entries);
void object_grow_values(struct object *object, struct map_name map, size_t more_bytes);
/* Whether --map-size applies: it is a hash that the tool's own traffic fills. */
bool map_is_sized_by_user(const struct bpf_map *map);
void object_resize_hashes(struct object *object, u32 entries);
bool object_has_map(const struct object *object, struct map_name map);
u32 object_capacity(const struct object *object, struct map_name map);
/* Adapts the object to the kernel, or says what the kernel lacks. */
int object_adapt(struct object *object, const struct kernel *kernel);

struct load_request {
	struct object *const *objects;
	size_t count;
	struct shared_maps *shared;
	/* Returns 0 if the others should load all the same. Any thread may call it, but one at a
	 * time. */
	int (*failed)(struct object *object, int err);
	bool one_at_a_time;
};

int objects_load(const struct load_request *request);
int object_load(struct object *object, struct shared_maps *shared);
int object_map_fd(const struct object *object, struct map_name map);
/* Fills an array, from its start. */
int object_fill_array(const struct object *object, struct map_name map, const void *values,
		      u32 count, size_t size);
/* Makes its hashes take all their memory at the start. */
void object_preallocate(struct object *object);
/* Of a map that was declared without types, before it is loaded. */
void object_set_sizes(struct object *object, struct map_name map, u32 key_size, u32 value_size);
int object_program_fd(const struct object *object, struct program_name program);

/* Attaches every tracepoint program, in the order of the source, and then the kprobes. */
int object_attach(struct object *object);
/* Detaches its programs from one tracepoint, or attaches them again. */
int object_set_tracepoint(struct object *object, const char *tracepoint, bool attached);
/* Attaches to a perf event and enables it. The link owns the file descriptor, even on failure. */
struct bpf_link *object_attach_event(struct object *object, struct program_name program,
				     int event_fd);
void object_detach_link(struct object *object, struct bpf_link *link);
/* Closes all but the first `kept`. */
void object_close_fds(struct object *object, size_t kept);
void object_detach(struct object *object);

/* Runs a "raw_tp" program once, in this task, and returns its verdict. */
bool object_run_program(const struct object *object, struct program_name program, u64 argument);
/* Runs an iterator, calling `pause` after each few bytes that it writes. Returns their number. */
long object_iterate(struct object *object, struct program_name program,
		    void (*pause)(void *context), void *context);
/* Adds what an iterator writes to `out`: nothing, if the object has not loaded it. */
int object_read_iterator_if_present(struct object *object, struct program_name program,
				    struct buf *out);

int object_set_window(struct object *object, bool open, u32 generation);
void object_add_losses(const struct object *object, u64 lost_by[LOSS_REASONS]);
bool object_has_overflowed(const struct object *object, enum overflow kind);
void object_close(struct object *object);

/* The entries of a loaded map, or the bytes of a ring buffer; 0 if there is no such map. */
u32 map_capacity(int map_fd);

/* -1 if no object has loaded it. It stays open until shared_maps_close(). */
int shared_map_fd(const struct shared_maps *shared, struct map_name map);
void shared_maps_close(struct shared_maps *shared);
