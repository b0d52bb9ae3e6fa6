/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* From a probe's name to the attach points that it means, and from those to attached programs. */
#pragma once

#include "bpf/abi/hit.h"
#include "common/base/nearest.h"
#include "common/expr/spec.h"
#include "common/probes/kernel_types.h"
#include "common/scope/scope.h"
#include "common/sym/binary.h"
#include "common/sym/kallsyms.h"

typedef VEC(struct binary *) binary_vec;

/* An instruction that is probed besides a function's entry. */
struct probe_location {
	struct binary *binary;
	u64 offset;
	u32 flags; /* enum hit_flags */
};

typedef VEC(struct probe_location) probe_location_vec;

struct attach_point {
	enum probe_kind kind;
	const char *name; /* which versions, implementations and locations share */
	u32 id;		  /* what BPF is told: the name's index, unless the tool sets another */
	u32 spec_index;	  /* counts the probes that were added */
	u32 number;	  /* under which its calls and marks are kept */
	u32 flags;	  /* of its entry: enum hit_flags */
	bool with_return, attached;
	bool may_be_inlined;
	const char *symbol; /* of a function, as the file or the kernel has it */
	/* The symbol of a clone or part whose arguments and result may differ from the source's. */
	const char *clone;
	u64 address;	   /* in the kernel, where it may be hidden, or in the file */
	const char *group; /* a module, category or provider; "" if there is none that we know */

	/* In the kernel. */
	struct kernel_types *types;
	u32 prototype;	 /* of a function */
	u32 function_id; /* if fentry can tell it from all others */
	u32 words;
	bool pairs_by_order; /* its tool needs no frame at a return, so any kprobe.multi will do */
	const char *event;
	u32 record_id; /* if a tracepoint's program is to get its record, and not its arguments */

	/* In a file. */
	struct binary *binary;
	bool is_go;
	bool is_retired;       /* its file is probed no more, and `binary` is NULL */
	bool awaits_loader;    /* of the command: see semaphore.h */
	bool is_inner;	       /* it is past its function's first instruction */
	enum dwarf_topic site; /* what it is, with the next two as that question takes them */
	u32 line;
	const char *source_name;
	u64 offset, semaphore;
	probe_location_vec returns, marks;
	const char *operands;
};

/* Why a count or a time may not be exact. Each is said once, of the first function that has it. */
enum caveat {
	CAVEAT_INLINED_HEAD,
	CAVEAT_COUNTED_AGAIN,
	CAVEAT_HIDDEN_CLONES,
	CAVEAT_TAIL_CALL,
	CAVEAT_OVERLOADS,
	CAVEAT_SEMAPHORE,
	CAVEAT_ONLY_INLINED,
	CAVEAT_SCATTERED_LINE,
	CAVEATS
};

/*
 * It borrows the first four members. It owns its attach points with their names and files, which
 * last until attach_points_free(), though adding may move the list. Links belong to the object.
 * Free it before the object is closed.
 */
struct attach_points {
	struct object *object;
	const struct kernel *kernel;
	const struct scope *scope;
	const char *command; /* its file, or NULL */
	/* These two are the user's, and are set before attach_points_init(). */
	u32 limit;
	bool avoids_fentry;
	bool only_listed; /* they will not be attached */
	bool follows;	  /* more files may come: see late_files.h */
	/* While a late file is matched, it is all that a search finds, and only by this name. */
	struct binary *offered;
	const char *offered_name;
	struct dict link_files; /* whose attach points each link is for, by file descriptor */
	VEC(struct attach_point) list;
	size_t nr_tried; /* to attach */
	struct dict names, texts, binaries;
	binary_vec neighbours; /* the files that a function may jump to, or be called from */
	u32_vec watched_pids;  /* whose breakpoints would end with their main thread */
	struct kernel_types types;
	struct kallsyms kallsyms;
	int tracefs; /* 0 until it is first wanted */
	bool has_cookies, has_safe_fentry, has_exact_fprobes, has_neighbours;
	string_vec spec_texts, notes;
	/* Attach points that matched, and cannot be probed. */
	u32 left_out;
	char *first_left_out;
	struct {
		char *first;
		u32 count;
	} caveats[CAVEATS];
};

/* Adding needs the kernel's BTF. */
void attach_points_init(struct attach_points *points, struct object *object,
			const struct kernel *kernel, const struct scope *scope,
			const char *command);
/* Fails if that leaves nothing to probe, or more than the limit. */
int attach_points_add(struct attach_points *points, const struct probe_spec *spec,
		      bool with_return);
/* Keeps the first at each address, as two would count a call twice. */
void attach_points_drop_repeats(struct attach_points *points);
/* Attaches those that are not yet, once the object is loaded. Each probe must keep one. */
int attach_points_attach(struct attach_points *points);
/* Attaches those that the last left out because they await the loader. */
int attach_points_attach_after_loader(struct attach_points *points);
/* Attaches again if the kernel has dropped a process's breakpoints, and then adds a note. */
int attach_points_keep_attached(struct attach_points *points);
/* Detaches and retires those that are in this file. Returns how many links that closed. */
size_t attach_points_retire(struct attach_points *points, const struct binary *binary);
void attach_points_free(struct attach_points *points);
/* Whether one link takes many functions of this kind. If not, each costs a tenth of a second. */
bool attach_points_link_many(const struct attach_points *points, enum probe_kind kind);
/* Whether a library's function of this name is too busy to probe unasked, for this scope. */
bool attach_points_too_busy(const struct attach_points *points, const char *name);

static inline const char *attach_points_name(const struct attach_points *points, u32 index)
{
	return dict_key(points->names.values.at[index]);
}

/* For tools that choose their own files. */

/* What tells one file from another. It is the key of each `struct binary`, as it was when opened.
 */
struct file_identity {
	u64 inode, size, mtime_ns, ctime_ns;
};

struct file_identity file_identity_of(int fd);

/* The files that a name means in the scope; "*" is all. It fails if there is none. */
int attach_points_find_binaries(struct attach_points *points, const char *name,
				binary_vec *binaries);
/* All of those, or with no scope libc. It cannot fail. */
const binary_vec *attach_points_neighbours(struct attach_points *points);
/* Gives NULL for a file that has been opened before. The file descriptor stays the caller's. */
int attach_points_open_binary(struct attach_points *points, int fd, const char *path,
			      struct binary **binary);
/*
 * Adds each version of a function, by its raw name or a glob, if the file has it. Returns how many
 * attach points that was.
 */
size_t attach_points_add_function(struct attach_points *points, struct binary *binary,
				  const char *name, u32 id, bool with_return);

/* The text that describes a tracepoint's record, to free; or NULL. */
char *attach_point_record_format(struct attach_points *points, struct attach_point *point);

/* The rest is for their own files. */

struct matching {
	struct attach_points *points;
	const struct probe_spec *spec;
	bool with_return;
	/* For a tool's own names: no demangling, no clone with other arguments, no tail call. */
	bool is_raw;
	const char *only_names;	 /* an extended glob that a function must also fit, or NULL */
	bool has_stripped;	 /* some file has only the symbols that it exports */
	const char *no_dwarf;	 /* why some file's DWARF could not be asked */
	size_t count;		 /* also of those past the limit */
	struct nearest *nearest; /* if set, names are only offered to it */
};

int match_kernel_functions(struct matching *matching);
int match_tracepoints(struct matching *matching);
int match_in_binaries(struct matching *matching);
/* Whether glibc may have moved this library's functions into libc. */
bool library_may_be_in_libc(const char *library);
/* Whether the name is wanted. */
bool matching_offer(struct matching *matching, const char *name);
/* Whether there is room for one more. */
bool matching_admit(struct matching *matching);
void matching_add(struct matching *matching, struct attach_point point);
/* For the reason that was last recorded. */
void attach_points_leave_out(struct attach_points *points, const char *name);
void attach_points_caveat(struct attach_points *points, enum caveat caveat, const char *format, ...)
	PRINTF_LIKE(3);
void attach_point_free(struct attach_point *point);
/* Says that calls which end in the head of a split function are missed where that was inlined. */
void attach_points_note_part(struct attach_points *points, const struct attach_point *part);
