/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The VMs of the traced processes (bpf/abi/vm.h).
 *
 * BPF sends a copy of the first stack that has generated code, or a frame in a VM's file. That
 * copy's mappings tell the runtime, which reads its layout from the live process; BPF is given the
 * result. A frame is named when its stack first arrives, so the name outlives the process.
 */
#pragma once

#include "common/runtime/process.h"
#include "common/sym/proc_maps.h"

/* The most frames that one address can stand for. */
#define VM_FRAMES_MAX 256
/* For vm_info. What a process runs in this long before its exit may lack names. */
#define VM_WAKE_AFTER_NS (40 * NS_PER_MS)

/* What a runtime's `attach` returns. */
enum vm_state {
	VM_READY,
	VM_STARTING,   /* ask again at the next stack, for some seconds */
	VM_UNREADABLE, /* it has set `problem` */
};

struct vm {
	struct vm_key key;
	const struct runtime *runtime; /* NULL if the process has none with a VM */
	struct vm_info info;	       /* `id` and `considered` are not the runtime's to set */
	enum vm_state state;
	/* A constant that follows "pid N ": what is wrong, and what would work. */
	const char *problem;
	/* NULL, or a constant on what would name the generated code that its step passes over. */
	const char *remedy;
	VEC(const char *) notes;     /* see vm_note() */
	struct runtime_file *unread; /* one that generates code, and that we cannot read; or NULL */
	void *own;		     /* the runtime's, which `detach` frees */
	u32 tid;		     /* through which its memory is read */
	u64 met_at;
	bool has_gone;
	struct dict frameless; /* see vm_is_frameless() */
	struct dict locations; /* by address and words */
};

/* What a VM is attached by. */
struct vm_file {
	const struct runtime_file *file;
	u64 bias; /* what the process adds to the addresses of that file's symbols */
	const mapping_vec *mappings;
};

/* The frames at one address, from the outermost. A runtime adds to them with vm_add_frame(). */
struct vm_frames {
	struct symbolizer *symbolizer;
	u64 address;
	const u64 *words;
	bool in_file;
	enum frame_kind kind; /* FRAME_JIT, unless the runtime sets its own first */
	u32 len;
	struct frame at[VM_FRAMES_MAX];
};

/* Owns them. A zeroed one is empty. */
struct vms {
	struct dict by_key;
	struct dict problems;
	/* Tells BPF, or with a NULL `info` makes it forget. */
	void (*publish)(void *context, const struct vm_key *key, const struct vm_info *info);
	void *context;
};

/*
 * For a stack that is being unwound here, at generated code or in the file of runtime `id`.
 * Attaches to the process if that is still to do.
 */
struct vm *vms_attach(struct vms *vms, struct modules *modules, struct vm_key key,
		      const mapping_vec *mappings, enum runtime_id id);
/* NULL if it is not known, or no longer. */
struct vm *vms_find(struct vms *vms, struct vm_key key);
/* The location of a frame whose words a step kept, or NULL if the VM has no name for it. */
struct location *vm_locate(struct vm *vm, struct symbolizer *symbolizer, u64 address,
			   const u64 words[VM_WORDS], bool in_file);
/* Whether generated code that goes on at this address has not set the frame pointer. */
bool vm_is_frameless(struct vm *vm, u64 address);
/* As `runtime_remedy` in struct generated_code. */
const char *vm_remedy(const struct vm *vm);
/* Returns whether a process has gone. If so, add its last stacks, and then call the next. */
bool vms_poll(struct vms *vms);
void vms_close_gone(struct vms *vms);
/* Before the symbolizer frees any. */
void vms_forget_locations(struct vms *vms);
/* Adds a line, to free, for each kind of VM that could not be read. */
void vms_advise(struct vms *vms, string_vec *advice);
void vms_free(struct vms *vms);

/* The rest is for runtimes. */

/* Reads the live process. */
bool vm_read(const struct vm *vm, void *to, size_t size, u64 address);
bool vm_read_by_context(const void *vm, void *to, size_t size, u64 address);
/* False, with `problem` set, if the process has gone or its memory is not ours to read. */
bool vm_can_read(struct vm *vm, u64 address);
/* For the end of the run, once however often it is called. The text is as `problem`. */
void vm_note(struct vm *vm, const char *text);
/* It copies the strings; `file` may be NULL. False once there are VM_FRAMES_MAX. */
bool vm_add_frame(struct vm_frames *frames, const char *name, const char *file, u32 line);
