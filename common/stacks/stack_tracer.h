/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* User space's half of bpf/lib/stack.h. One tracer serves all the stack tools of a run. */
#pragma once

#include "common/loader/ring.h"
#include "common/record/schema.h"
#include "common/runtime/unwind.h"
#include "common/stacks/stack_files.h"

#define STACK_JOBS_MAX 64

/*
 * A distinct stack. Its dict key is `end` as a u64, then its locations from the root.
 * It lives as long as its store, and borrows the locations from the symbolizer.
 */
struct known_stack {
	struct location *const *locations;
	size_t len;
	enum stack_end end;
};

/* What ids stand for. It is retired when it grows large, so that a long run's memory is bounded. */
struct stack_store {
	struct dict stacks;
	struct dict by_id; /* of struct known_stack pointers */
	size_t bytes;
};

/* One sample or wait. It is a part of `total`, whose key has its stacks. */
struct timed_value {
	struct stack_total *total;
	u64 time, value;
	u32 cpu;
};

struct stack_job {
	struct stack_config config;
	/*
	 * By generation. A key is a struct stack_key with stacks' addresses in
	 * place of their ids.
	 */
	struct dict totals[2];
	VEC(struct timed_value) timed[2]; /* in the order in which they came */
	u64 written_at;			  /* of a stream of those */
	u64 untimed; /* values that were reported without the time that they should have had */
	u64 ends[STACK_ENDS];	  /* how the user stacks reported so far ended */
	bool lacked_kernel_stack; /* some task had none */
};

struct stack_tracer {
	struct symbolizer symbolizer;
	struct processes processes;
	struct vms vms;
	struct stack_files files;
	struct ring ring;
	struct stack_store store, retired;
	struct dict runtime_names; /* of struct location pointers, by the id that BPF gave */
	struct dict copies;	   /* in progress, by source */
	struct stack_job jobs[STACK_JOBS_MAX];
	int sent_fd, vms_fd;
	u64 kernel_depth; /* where the kernel truncates its own stacks */
	u64 lost_by[LOSS_REASONS];
	size_t files_at_trim; /* and processes */
	u64 exits_polled_at;
	const struct object *announcer; /* the one that has announce_own_mapping */
	bool vma_tree_unusable;
	bool is_small;	/* its store is retired sooner */
	bool keeps_all; /* the store is never retired */
	/* Reused from one stack to the next. */
	struct unwind unwind;
	location_vec locations;
};

/* `config` has the user's choices. A `ring_size` of 0 is the default. */
int stack_tracer_configure(struct stack_tracer *tracer, struct object *object,
			   const struct kernel *kernel, struct stack_config config, u64 ring_size);
/* For each object, once all are loaded. */
int stack_tracer_start(struct stack_tracer *tracer, struct object *object,
		       const struct shared_maps *shared);
/* Reads what is in the ring buffer: a pause for object_iterate(). */
void stack_tracer_drain(void *tracer);
/* Passes on the generation's stacks, named: any that are timed, then totals, largest first. */
int stack_tracer_report(struct stack_tracer *tracer, const struct object *object, u32 generation,
			bool with_wakers, void (*emit)(void *context, const struct record *record),
			void *context);
/*
 * Replaces an owner's ids by what they stand for. False if one has not arrived. A copy is forgotten
 * at its last use.
 */
bool stack_tracer_resolve(struct stack_tracer *tracer, struct stack_owner *owner, bool is_last_use);
/* Passes on one stack of a resolved owner, named. */
void stack_tracer_name(struct stack_tracer *tracer, const struct object *object,
		       const struct stack_owner *owner, struct stack_total total,
		       void (*emit)(void *context, const struct stack *stack), void *context);
/* Call this often: frees what exited processes with generated code have left. */
void stack_tracer_follow_exits(struct stack_tracer *tracer);
/* Between reports: bounds the memory of a long run. */
void stack_tracer_trim(struct stack_tracer *tracer);
/*
 * Adds the job's share of complete stacks to the summary's counts, and returns it as text to free.
 */
char *stack_tracer_completeness(const struct stack_tracer *tracer, const struct object *object,
				struct summary *summary);
void stack_tracer_free(struct stack_tracer *tracer);

/* The rest is for the tracer's own files. */

void stack_tracer_consume(void *tracer, const void *record, size_t size);
void stack_copy_consume(struct stack_tracer *tracer, const struct record_head *record);
/* Adds the address of each that a copy refers to. */
void stack_copies_add_modules(const struct stack_tracer *tracer, struct dict *addresses);
void stack_copies_free(struct stack_tracer *tracer);
/* Readies tracer->unwind, with the record's interpreted frames in it. */
void stack_begin_unwind(struct stack_tracer *tracer, const struct user_stack_record *record);
/* Interns the frames of tracer->unwind under an id. */
void stack_store_unwind(struct stack_tracer *tracer, u64 id, enum stack_end end);
void stack_store_free(struct stack_store *store);
/* Returns the sum that it was added to, or NULL. */
struct stack_total *stack_totals_add(struct stack_tracer *tracer, const struct stack_key *key,
				     const struct stack_total *total);
