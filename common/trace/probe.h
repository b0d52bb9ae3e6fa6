/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* One BPF object through its life: open, configure, settle, load, attach, close. */
#pragma once

#include "bpf/lib/shared/runtime.h"
#include "common/base/dict.h"
#include "common/base/embed.h"
#include "common/trace/kernel.h"

struct bpf_image {
	const char *name, *start, *end;
};

/* Defines name_image from bpf/name.bpf.c. */
#define BPF_IMAGE(name)                      \
	EMBED(name##_bytes, #name ".bpf.o"); \
	const struct bpf_image name##_image = { #name, name##_bytes, name##_bytes_end }

struct kprobe {
	const char *program;
	int fd; /* its perf event, until it is attached */
};

/* A tracepoint program, and its link while it is attached. */
struct hook {
	struct bpf_program *program;
	struct bpf_link *link;
};

struct probe {
	struct bpf_object *object;
	int types_fd; /* what libbpf relocates against, until it has */
	struct runtime_config runtime;
	struct window window;
	VEC(struct hook) hooks;
	VEC(struct bpf_link *) links; /* of all other programs */
	VEC(struct kprobe) kprobes;
	struct dict instances;	    /* the descriptors of its templates' copies: see instance.h */
	VEC(int) descriptors;	    /* of their links */
	bool resized;		    /* by the user */
	u64 misses_at_open, misses; /* runs that the kernel skipped while the window was open */
};

/* The maps named shared_*, which the first object to load creates and the others reuse. */
struct shared_maps {
	struct dict descriptors;
};

int probe_open(struct probe *probe, const struct bpf_image *image);

/* Sets the object's CONFIG(), or other constants by their section. */
#define probe_configure(probe, config) \
	probe_set_constants(probe, ".rodata.config", config, sizeof(*(config)))
int probe_set_constants(struct probe *probe, const char *section, const void *data, size_t size);
/* A program whose section starts with '?' is loaded only on request. */
void probe_enable(struct probe *probe, const char *program, bool enabled);
/* Enables those tracepoint programs, of the ones whose name has this prefix, that can attach. */
void probe_enable_available(struct probe *probe, const char *prefix, const struct kernel *kernel);
/*
 * Enables a "?kprobe" or "?kretprobe" program on the first of these functions that the kernel can
 * probe. The list ends with NULL. False if there is none, or no kprobes at all.
 */
bool probe_enable_kprobe(struct probe *probe, const char *program, const char *const *functions);
/* Leaves out a TASK_STATE() that no enabled program uses. */
void probe_drop_task_state(struct probe *probe, const char *name);
/* These leave alone a map that the object does not have. */
void probe_resize(struct probe *probe, const char *map, u32 entries);
void probe_grow_values(struct probe *probe, const char *map, size_t more_bytes);
/* Resizes every hash that the tool's own traffic fills. */
void probe_resize_hashes(struct probe *probe, u32 entries);
bool probe_has_map(const struct probe *probe, const char *map);
u32 probe_capacity(const struct probe *probe, const char *map);
/* Fits the object to the kernel, or says what the kernel lacks. */
int probe_settle(struct probe *probe, const struct kernel *kernel);

int probe_load(struct probe *probe, struct shared_maps *shared);
int probe_map_fd(const struct probe *probe, const char *map);
/* Fills an array, from its start. */
int probe_fill_array(const struct probe *probe, const char *map, const void *values, u32 count,
		     size_t size);
/* Makes its hashes take all their memory at the start. */
void probe_preallocate(struct probe *probe);
/* Of a map that was declared without types, before it is loaded. */
void probe_set_sizes(struct probe *probe, const char *map, u32 key_size, u32 value_size);
int probe_program_fd(const struct probe *probe, const char *program);

/* Attaches every tracepoint program, in the order of the source, and then the kprobes. */
int probe_attach(struct probe *probe);
/* Detaches its programs from one tracepoint, or attaches them again. */
int probe_set_hook(struct probe *probe, const char *tracepoint, bool attached);
/* Attaches to a perf event and enables it. The link owns the descriptor, even on failure. */
struct bpf_link *probe_attach_event(struct probe *probe, const char *program, int event_fd);
void probe_detach_link(struct probe *probe, struct bpf_link *link);
/* Closes all but the first `kept`. */
void probe_close_descriptors(struct probe *probe, size_t kept);
void probe_detach(struct probe *probe);

/* Runs a "raw_tp" program once, in this task, and returns its verdict. */
bool probe_run_program(const struct probe *probe, const char *program, u64 argument);
/* Runs an iterator, calling `pause` after each few bytes that it writes. Returns their number. */
long probe_iterate(struct probe *probe, const char *program, void (*pause)(void *context),
		   void *context);

int probe_set_window(struct probe *probe, bool open, u32 generation);
void probe_add_losses(const struct probe *probe, u64 lost_by[LOSS_REASONS]);
void probe_close(struct probe *probe);

/* The entries of a loaded map, or the bytes of a ring; 0 if there is no such map. */
u32 map_capacity(int map_fd);

int shared_map_fd(const struct shared_maps *shared, const char *map);
void shared_maps_close(struct shared_maps *shared);
