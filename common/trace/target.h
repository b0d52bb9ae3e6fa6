/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* From a probe's name to the places that it means, and from those to attached programs. */
#pragma once

#include "bpf/lib/shared/hit.h"
#include "common/base/nearest.h"
#include "common/expr/spec.h"
#include "common/sym/binary.h"
#include "common/sym/kallsyms.h"
#include "common/trace/kernel_types.h"
#include "common/trace/scope.h"

struct target {
	enum probe_kind kind;
	const char *name; /* which versions, implementations and sites share */
	u32 id;		  /* what BPF is told: the name's index, unless the tool sets another */
	u32 origin;	  /* counts the probes that were added */
	bool with_return, attached;
	u64 address;	   /* in the kernel, where it may be hidden, or in the file */
	const char *group; /* a module, category or provider; "" if there is none that we know */

	/* In the kernel. */
	struct kernel_types *types;
	u32 prototype;	 /* of a function */
	u32 function_id; /* if fentry can tell it from all others */
	u32 words;
	const char *event;
	u32 record_id; /* if a tracepoint's program is to get its record, and not its arguments */

	/* In a file. */
	struct binary *binary;
	bool is_go;
	u64 offset, semaphore;
	u64_vec returns;
	const char *operands;
};

struct targets {
	struct probe *probe;
	const struct kernel *kernel;
	const struct scope *scope;
	const char *command; /* its file, or NULL */
	/* These two are the user's, and are set before targets_init(). */
	u32 limit;
	bool avoids_fentry;
	bool only_listed; /* they will not be attached */
	VEC(struct target) list;
	size_t nr_tried; /* to attach */
	struct dict names, texts, binaries;
	struct kernel_types types;
	struct kallsyms kallsyms;
	int tracefs; /* 0 until it is first wanted */
	bool has_cookies, has_safe_fentry, has_exact_fprobes;
	string_vec origins, notes;
	/* Places that matched, and cannot be probed. */
	u32 left_out;
	char *first_left_out;
};

/* Adding needs the kernel's BTF. */
void targets_init(struct targets *targets, struct probe *probe, const struct kernel *kernel,
		  const struct scope *scope, const char *command);
/* Fails if that leaves nothing to probe, or more than the limit. */
int targets_add(struct targets *targets, const struct probe_spec *spec, bool with_return);
/* Keeps the first at each place, as two would count a call twice. */
void targets_drop_repeats(struct targets *targets);
/* Attaches those that are not yet, once the object is loaded. Each probe must keep one. */
int targets_attach(struct targets *targets);
void targets_free(struct targets *targets);

static inline const char *targets_name(const struct targets *targets, u32 index)
{
	return dict_key(targets->names.values.at[index]);
}

/* For tools that choose their own files. */

typedef VEC(struct binary *) binary_vec;

/* The files that a name means in the scope; "*" is all. It fails if there is none. */
int targets_find_binaries(struct targets *targets, const char *name, binary_vec *binaries);
/* Gives NULL for a file that has been opened before. The descriptor stays the caller's. */
int targets_open_binary(struct targets *targets, int fd, const char *path, struct binary **binary);
/* Adds each version of a function, by its raw name or a glob, if the file has it. Returns how many
 * places that was. */
size_t targets_add_function(struct targets *targets, struct binary *binary, const char *name,
			    u32 id, bool with_return);

/* The text that describes a tracepoint's record, to free; or NULL. */
char *target_record_format(struct targets *targets, struct target *target);

/* The rest is for their own files. */

struct matching {
	struct targets *targets;
	const struct probe_spec *spec;
	bool with_return;
	size_t count;		 /* also of those past the limit */
	struct nearest *nearest; /* if set, names are only offered to it */
};

int match_kernel_functions(struct matching *matching);
int match_tracepoints(struct matching *matching);
int match_in_binaries(struct matching *matching);
/* Whether the name is wanted. */
bool matching_offer(struct matching *matching, const char *name);
/* Whether there is room for one more. */
bool matching_admit(struct matching *matching);
void matching_add(struct matching *matching, struct target target);
/* For the reason that was last recorded. */
void targets_leave_out(struct targets *targets, const char *name);
