// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Names HotSpot's frames from the live process. Compiled code has a PcDesc for each call and
 * safepoint, which leads to a chain of scopes: the method there, and those that it is inlined in.
 * Code and classes can be freed at any time, so what the step kept is checked against them.
 */
#include "common/runtime/hotspot.h"

#include "common/runtime/code_path.h"

/* Past this, what has been read is forgotten. */
#define BYTES_MAX (32 << 20)
#define STUB_NAME_SIZE 64
#define NMETHOD_SIZE_MAX 1024
#define PCS_SIZE_MAX (1 << 20)
/* Three packed integers. */
#define SCOPE_SIZE_MAX 15
#define NO_BCI (~0U)

struct nmethod_key {
	u64 address, compile_id;
};

struct nmethod {
	struct nmethod_key key;
	const struct hotspot_method *method;
	u64 code, scopes, metadata; /* their addresses */
	u32 code_size;
	u32_vec pcs, places; /* for each PcDesc, where it is in the code, and where its scope is */
	struct dict scopes_by_place;
};

struct scope {
	const struct hotspot_method *method;
	u32 bci;
	u32 caller; /* the place of that one's scope, or 0 */
};

static u64 field_in(const struct cursor *header, struct hotspot_field field)
{
	struct cursor cursor = cursor_over(header->at, cursor_left(header), field.offset);

	return cursor_uint(&cursor, field.size);
}

/* By version, the field is a pointer, or an offset from `base`. */
static u64 address_in(const struct cursor *header, struct hotspot_field field, u64 base)
{
	return field_in(header, field) + (field.size == sizeof(u64) ? 0 : base);
}

/* The methods that scopes refer to by number. */
static u64 metadata_address(const struct hotspot *hotspot, const struct cursor *header, u64 nmethod)
{
	if (hotspot->mutable_data.size)
		return field_in(header, hotspot->mutable_data) +
		       field_in(header, hotspot->relocation_size);
	return nmethod + field_in(header, hotspot->metadata) +
	       (hotspot->immutable_data.size ? field_in(header, hotspot->data) : 0);
}

static void read_pcs(struct hotspot *hotspot, struct nmethod *nmethod, u64 address, u64 size)
{
	u8 *bytes;

	if (!size || size > PCS_SIZE_MAX || !hotspot->pc_size)
		return;
	bytes = mem_resize(NULL, size, 1);
	if (!vm_read(hotspot->vm, bytes, size, address))
		size = 0;
	for (u64 at = 0; at < size; at += hotspot->pc_size) {
		struct cursor entry = cursor_over(bytes, size, at);
		u32 pc = field_in(&entry, (struct hotspot_field){ hotspot->pc_offset, 4 });
		u32 place = field_in(&entry, (struct hotspot_field){ hotspot->pc_scope, 4 });

		if (place && pc <= nmethod->code_size) {
			vec_push(&nmethod->pcs, pc);
			vec_push(&nmethod->places, place);
		}
	}
	hotspot->bytes += 2 * sizeof(u32) * nmethod->pcs.cap;
	free(bytes);
}

/* Asked after a read, it tells that the read was of this code and not of its successor. */
static bool is_still_there(struct hotspot *hotspot, const struct nmethod *nmethod)
{
	return hotspot_uint(hotspot, 4,
			    nmethod->key.address + hotspot->layout->nmethod_compile_id) ==
	       nmethod->key.compile_id;
}

static void read_nmethod(struct hotspot *hotspot, struct nmethod *nmethod)
{
	const struct hotspot_layout *layout = hotspot->layout;
	u64 address = nmethod->key.address, tables = address, pcs;
	u8 bytes[NMETHOD_SIZE_MAX] = {};
	struct cursor header = cursor_over(bytes, layout->nmethod_size, 0);

	if (layout->nmethod_size > sizeof(bytes) ||
	    !vm_read(hotspot->vm, bytes, layout->nmethod_size, address))
		return;
	/* From 23, they are outside the code heap. */
	if (hotspot->immutable_data.size)
		tables = field_in(&header, hotspot->immutable_data);
	nmethod->code = address_in(&header, hotspot->code, address);
	nmethod->code_size = address +
			     field_in(&header, (struct hotspot_field){ layout->nmethod_stubs, 4 }) -
			     nmethod->code;
	nmethod->scopes = address_in(&header, hotspot->scopes, tables);
	nmethod->metadata = metadata_address(hotspot, &header, address);
	pcs = field_in(&header, hotspot->pcs);
	read_pcs(hotspot, nmethod, tables + pcs, field_in(&header, hotspot->pcs_end) - pcs);
	nmethod->method = hotspot_method_at(
		hotspot, field_in(&header, (struct hotspot_field){ hotspot->nmethod_method, 8 }));
	if (!is_still_there(hotspot, nmethod))
		nmethod->method = NULL;
}

static struct nmethod *find_nmethod(struct hotspot *hotspot, struct nmethod_key key)
{
	struct nmethod *nmethod = dict_put(&hotspot->nmethods, &key, sizeof(key), sizeof(*nmethod));

	if (!nmethod->key.address) {
		nmethod->key = key;
		hotspot->bytes += HOTSPOT_ENTRY_BYTES + sizeof(*nmethod);
		read_nmethod(hotspot, nmethod);
	}
	return nmethod->method ? nmethod : NULL;
}

/* The place of the scope that describes a pc, or 0 if it is the nmethod's own. */
static u32 place_for(struct hotspot *hotspot, const struct nmethod *nmethod, u32 pc)
{
	struct code_path path = { vm_read_by_context, hotspot->vm, nmethod->code,
				  nmethod->code_size, &nmethod->pcs };
	size_t next = code_point_from(&nmethod->pcs, pc + 1);
	enum path_end end;

	/* A caller's pc is just before its return address. */
	if (next < nmethod->pcs.len && nmethod->pcs.at[next] == pc + 1)
		return nmethod->places.at[next];
	end = code_path_follow(&path, &pc);
	if (path.left_loop && !hotspot->polls_in_loops)
		vm_note(hotspot->vm,
			"ran Java loops in which its JVM does not record what was inlined, so that time may be a caller's: -XX:+UnlockDiagnosticVMOptions -XX:+DebugNonSafepoints would record it");
	next = code_point_from(&nmethod->pcs, pc);
	return end != PATH_RETURNS && next < nmethod->pcs.len ? nmethod->places.at[next] : 0;
}

/* It has the place of its caller's, its method's number, and its bci plus 1. */
static const struct scope *find_scope(struct hotspot *hotspot, struct nmethod *nmethod, u32 place)
{
	struct scope scope, *known = dict_get(&nmethod->scopes_by_place, &place, sizeof(place));
	u8 bytes[SCOPE_SIZE_MAX] = {};
	struct cursor cursor = cursor_over(bytes, sizeof(bytes), 0);
	u64 slot;

	if (known || !vm_read(hotspot->vm, bytes, sizeof(bytes), nmethod->scopes + place))
		return known;
	scope.caller = hotspot_unpack(hotspot, &cursor);
	slot = nmethod->metadata + 8 * (hotspot_unpack(hotspot, &cursor) - 1ULL);
	/* A method's entry is at -1. */
	scope.bci = hotspot_unpack(hotspot, &cursor);
	scope.bci -= scope.bci > 0;
	scope.method = hotspot_method_at(hotspot, hotspot_uint(hotspot, 8, slot));
	if (!scope.method || !is_still_there(hotspot, nmethod))
		return NULL;
	hotspot->bytes += HOTSPOT_ENTRY_BYTES;
	known = dict_put(&nmethod->scopes_by_place, &place, sizeof(place), sizeof(scope));
	*known = scope;
	return known;
}

/* Scopes that do not end in the nmethod's own method have been misread. */
static bool add_scopes(struct hotspot *hotspot, struct nmethod *nmethod, u32 place,
		       struct vm_frames *frames)
{
	const struct scope *scopes[VM_FRAMES_MAX];
	u32 count = 0;

	for (; place; place = scopes[count++]->caller)
		if (count == VM_FRAMES_MAX ||
		    !(scopes[count] = find_scope(hotspot, nmethod, place)))
			return false;
	if (!count || scopes[count - 1]->method != nmethod->method)
		return false;
	while (count--)
		hotspot_add_method(frames, scopes[count]->method, scopes[count]->bci);
	return true;
}

static bool name_compiled(struct hotspot *hotspot, struct vm_frames *frames)
{
	struct nmethod *nmethod = find_nmethod(
		hotspot, (struct nmethod_key){ frames->words[0], frames->words[1] >> 32 });
	u32 offset = frames->words[1], place = 0;

	if (!nmethod)
		return false;
	if (offset)
		place = place_for(hotspot, nmethod, frames->words[0] + offset - nmethod->code);
	if (place && add_scopes(hotspot, nmethod, place, frames))
		return true;
	hotspot_add_method(frames, nmethod->method, NO_BCI);
	/* What was inlined there is missing, and that must show. */
	return !place;
}

static bool name_interpreted(struct hotspot *hotspot, struct vm_frames *frames)
{
	const u64 *words = frames->words;

	if (!words[0])
		return vm_add_frame(frames, "Interpreter", NULL, 0);
	return hotspot_add_method(frames, hotspot_method_with(hotspot, words[0], words[1] >> 32),
				  (u32)words[1] - hotspot->const_size);
}

static bool name_stub(struct hotspot *hotspot, struct vm_frames *frames)
{
	char name[STUB_NAME_SIZE + 1] = {};

	if (frames->address + 1 == hotspot->layout->call_stub_return)
		return vm_add_frame(frames, "call_stub", NULL, 0);
	if (!vm_read(hotspot->vm, name, STUB_NAME_SIZE, frames->words[1]) || !*name)
		return false;
	if (after_prefix(name, "StubRoutines (continuation"))
		vm_note(hotspot->vm,
			"ran virtual threads, whose outer frames stay in the heap after a wait, so their stacks stop there: jcmd PID Thread.dump_to_file has all of their frames");
	return vm_add_frame(frames, name, NULL, 0);
}

static void forget(struct hotspot *hotspot)
{
	struct nmethod *nmethod;

	dict_for_each(nmethod, &hotspot->nmethods) {
		vec_free(&nmethod->pcs);
		vec_free(&nmethod->places);
		dict_free(&nmethod->scopes_by_place);
	}
	dict_free(&hotspot->nmethods);
	hotspot_forget_methods(hotspot);
	hotspot->bytes = 0;
}

bool hotspot_name(struct vm *vm, struct vm_frames *frames)
{
	struct hotspot *hotspot = vm->own;
	bool named;

	if (hotspot->bytes >= BYTES_MAX)
		forget(hotspot);
	if (hotspot_is_interpreter(hotspot->layout, frames->address))
		named = name_interpreted(hotspot, frames);
	else if (frames->words[0] == HOTSPOT_STUB)
		named = name_stub(hotspot, frames);
	else
		named = name_compiled(hotspot, frames);
	if (named)
		return true;
	vm_note(vm,
		"has frames named [unknown java]: their code had been freed, or the process had exited, before they were read");
	return vm_add_frame(frames, "[unknown java]", NULL, 0);
}

void hotspot_detach(struct vm *vm)
{
	forget(vm->own);
	free(vm->own);
}
