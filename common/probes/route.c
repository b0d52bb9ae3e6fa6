// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Attaches by one route. Returns come first, so that every call that is seen to start is seen to
 * end.
 *
 * The kernel's return probes for user space replace the return address. That kills a process that
 * unwinds or moves its stack there (C++ exceptions, thread cancellation, Go), and since 6.11 they
 * make a system call that a seccomp filter may kill for. So the return instructions are probed.
 */
#include "common/probes/route.h"

#include <linux/bpf.h>

#include "common/probes/instance.h"
#include "common/probes/link.h"

static u32 tag_of(const struct attach_point *point, u32 flags)
{
	return point->id | point->number << TAG_BITS | flags;
}

static u32 kernel_tag(const struct attach_point *point, enum phase phase)
{
	if (phase == PHASE_MARKS)
		return tag_of(point, HIT_TAKES_MARK | HIT_NO_CALL);
	return tag_of(point, phase == PHASE_ENTRIES ? point->flags : 0);
}

static int keep(struct attacher *attacher, int link)
{
	struct attach_points *points = attacher->points;

	if (link < 0)
		return link;
	vec_push(&points->object->fds, link);
	*(const void **)dict_put(&points->link_files, &link, sizeof(link), sizeof(void *)) =
		attacher->binary;
	return 0;
}

static int program_for(struct attacher *attacher, struct instance instance)
{
	int fd = instance_load(attacher->points->object, &instance);

	if (fd < 0 && instance.type != BPF_PROG_TYPE_TRACING)
		attacher->verifier_error = fd;
	return fd;
}

int route_by_fentry(struct attacher *attacher, struct attach_point *const *points, size_t count,
		    enum phase phase)
{
	const struct attach_point *point = *points;
	int program =
		!point->function_id || !attacher->points->has_safe_fentry ||
				attacher->points->avoids_fentry
			? -EOPNOTSUPP
			: program_for(attacher,
				      (struct instance){ phase == PHASE_RETURNS,
							 BPF_PROG_TYPE_TRACING,
							 phase == PHASE_ENTRIES ? BPF_TRACE_FENTRY
										: BPF_TRACE_FEXIT,
							 point->function_id,
							 { FORM_WORDS, kernel_tag(point, phase),
							   point->words } });

	return program < 0 ? program : keep(attacher, link_raw(program, NULL));
}

int route_by_tracepoint(struct attacher *attacher, struct attach_point *const *points, size_t count,
			enum phase phase)
{
	const struct attach_point *point = *points;
	int program = program_for(
		attacher,
		(struct instance){
			.type = point->record_id ? BPF_PROG_TYPE_TRACEPOINT
						 : BPF_PROG_TYPE_RAW_TRACEPOINT,
			.fields = { point->record_id ? FORM_RECORD : FORM_WORDS, point->id } });

	if (program < 0)
		return program;
	return keep(attacher, point->record_id ? link_record(program, point->record_id)
					       : link_raw(program, point->event));
}

static int registers_program(struct attacher *attacher, const struct attach_point *point,
			     enum phase phase, u32 attach_type, u32 tag)
{
	u32 form = !point->binary ? FORM_KERNEL_REGISTERS
		   : point->is_go ? FORM_GO_REGISTERS
				  : FORM_USER_REGISTERS;

	return program_for(
		attacher,
		(struct instance){
			phase == PHASE_RETURNS, BPF_PROG_TYPE_KPROBE, attach_type,
			.fields = { form, attacher->points->has_cookies ? TAG_BY_COOKIE : tag } });
}

static struct link_location kernel_location(const struct attach_point *point, enum phase phase)
{
	return (struct link_location){ point->address, kernel_tag(point, phase),
				       .name = point->symbol };
}

int route_by_kprobe(struct attacher *attacher, struct attach_point *const *points, size_t count,
		    enum phase phase)
{
	struct link_location location = kernel_location(*points, phase);
	int program = attacher->kprobes
			      ? registers_program(attacher, *points, phase, 0, location.cookie)
			      : -EOPNOTSUPP;

	return program < 0 ? program
			   : keep(attacher, link_kprobe(program, &location, phase != PHASE_ENTRIES,
							attacher->points->has_cookies));
}

int route_by_multi_kprobe(struct attacher *attacher, struct attach_point *const *points,
			  size_t count, enum phase phase)
{
	int result = registers_program(attacher, *points, phase, ATTACH_KPROBE_MULTI, 0);
	link_location_vec locations = {};

	for (size_t i = 0; i < count; i++)
		vec_push(&locations, kernel_location(points[i], phase));
	if (result >= 0)
		result = keep(attacher, link_kprobes(result, locations.at, locations.len,
						     phase != PHASE_ENTRIES));
	vec_free(&locations);
	return result;
}

static link_location_vec *locations_in(struct dict *files, const struct binary *binary)
{
	return dict_put(files, &binary->elf.fd, sizeof(int), sizeof(link_location_vec));
}

/* A mark at the entry itself is part of that hit, which thus takes before it sets. */
static void list_locations(struct dict *files, const struct attach_point *point, enum phase phase)
{
	u32 flags = point->flags;

	vec_for_each(at, phase == PHASE_RETURNS ? &point->returns : &point->marks) {
		link_location_vec *locations = locations_in(files, at->binary);

		if (phase != PHASE_RETURNS && at->offset == point->offset)
			flags |= at->flags & ~HIT_NO_CALL;
		else if (phase != PHASE_ENTRIES)
			vec_push(locations,
				 (struct link_location){ at->offset, tag_of(point, at->flags) });
	}
	if (phase == PHASE_ENTRIES) {
		link_location_vec *locations = locations_in(files, point->binary);

		vec_push(locations, (struct link_location){ point->offset, tag_of(point, flags),
							    point->semaphore });
	}
}

static int link_locations(struct attacher *attacher, const struct attach_point *point,
			  enum phase phase, int file, const link_location_vec *locations, u32 pid)
{
	int program, err = 0;

	if (attacher->multi_uprobes) {
		program = registers_program(attacher, point, phase, ATTACH_UPROBE_MULTI, 0);
		return program < 0 ? program
				   : keep(attacher, link_uprobes(program, file, locations->at,
								 locations->len, pid));
	}
	for (size_t i = 0; !err && i < locations->len; i++) {
		program = registers_program(attacher, point, phase, 0, locations->at[i].cookie);
		err = program < 0 ? program
				  : keep(attacher, link_uprobe(program, file, &locations->at[i],
							       pid, attacher->points->has_cookies));
	}
	return err;
}

int route_by_uprobes(struct attacher *attacher, struct attach_point *const *points, size_t count,
		     enum phase phase)
{
	struct dict files = {};
	link_location_vec *locations;
	int err = 0;

	for (size_t i = 0; i < count; i++)
		list_locations(&files, points[i], phase);
	dict_for_each(locations, &files) {
		for (size_t i = 0; !err && locations->len && i < attacher->pids.len; i++) {
			err = link_locations(attacher, *points, phase,
					     *(const int *)dict_key(locations), locations,
					     attacher->pids.at[i]);
			err = err == -ESRCH ? 0 : err;
		}
		vec_free(locations);
	}
	dict_free(&files);
	return err;
}

int attach_by(struct attacher *attacher, route_fn *route, struct attach_point *const *points,
	      size_t count)
{
	struct object *object = attacher->points->object;
	size_t kept = object->fds.len;
	int err;

	attacher->binary = (*points)->binary;
	err = (*points)->with_return ? route(attacher, points, count, PHASE_RETURNS) : 0;
	if (!err && ((*points)->binary || is_kernel_head(*points)))
		err = route(attacher, points, count, PHASE_MARKS);
	err = err ?: route(attacher, points, count, PHASE_ENTRIES);
	if (err)
		object_close_fds(object, kept);
	for (size_t i = 0; i < count; i++)
		points[i]->attached = !err;
	return err;
}
