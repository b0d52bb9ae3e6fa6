// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* check-types OBJECT: compares the structs of vmlinux/, in the object's BTF, with this kernel's. */
#include <bpf/btf.h>
#include <stdio.h>
#include <string.h>

static struct btf *ours, *kernel;
static int checked, wrong;

static const struct btf_type *resolved(const struct btf *btf, __u32 id)
{
	return btf__type_by_id(btf, btf__resolve_type(btf, id));
}

/* The field's type, looking into anonymous members too; or 0. */
static __u32 find_field(const struct btf_type *type, const char *name)
{
	for (int i = 0; btf_is_composite(type) && i < btf_vlen(type); i++) {
		const struct btf_member *member = &btf_members(type)[i];
		const char *found = btf__name_by_offset(kernel, member->name_off);
		__u32 id = *found ? (strcmp(found, name) ? 0 : member->type)
				  : find_field(resolved(kernel, member->type), name);

		if (id)
			return id;
	}
	return 0;
}

/* Reading a number of the wrong size gives a wrong value without an error. */
static bool agrees(__u32 our_id, __u32 kernel_id, bool any_size)
{
	const struct btf_type *mine = resolved(ours, our_id), *theirs = resolved(kernel, kernel_id);

	if (btf_is_composite(mine))
		return btf_is_composite(theirs);
	if (btf_is_array(mine))
		return btf_is_array(theirs) &&
		       (btf_array(mine)->nelems == 1 ||
			btf_array(mine)->nelems == btf_array(theirs)->nelems);
	return btf_kind(mine) == btf_kind(theirs) &&
	       (btf_is_ptr(mine) || any_size || mine->size == theirs->size);
}

/* These are read in ways that libbpf fits to their size. */
static bool has_any_size(const char *struct_name, const char *name)
{
	return !strcmp(name, "on_cpu") || !strcmp(name, "frozen") ||
	       (!strcmp(struct_name, "io_kiocb") && !strcmp(name, "flags"));
}

static void check_fields(const char *struct_name, const struct btf_type *mine,
			 const struct btf_type *theirs)
{
	for (int i = 0; i < btf_vlen(mine); i++) {
		const struct btf_member *member = &btf_members(mine)[i];
		const char *name = btf__name_by_offset(ours, member->name_off);
		const struct btf_type *type = resolved(ours, member->type);
		__u32 id = find_field(theirs, name);

		/* CO-RE takes a field of another kind, such as an array for a struct, as absent. */
		if (strstr(struct_name, "___") &&
		    (!id || btf_is_array(type) != btf_is_array(resolved(kernel, id)) ||
		     btf_is_composite(type) != btf_is_composite(resolved(kernel, id)) ||
		     btf_is_ptr(type) != btf_is_ptr(resolved(kernel, id))))
			return;
		checked++;
		if (!id || !agrees(member->type, id, has_any_size(struct_name, name))) {
			printf("%s.%s %s\n", struct_name, name,
			       id ? "has another type" : "is missing");
			wrong++;
		} else if (btf_is_composite(type) && !type->name_off) {
			check_fields(struct_name, type, resolved(kernel, id));
		}
	}
}

int main(int argc, char **argv)
{
	ours = argc == 2 ? btf__parse_elf(argv[1], NULL) : NULL;
	kernel = btf__load_vmlinux_btf();
	if (!ours || !kernel)
		return 2;
	for (__u32 id = 1; id < btf__type_cnt(ours); id++) {
		const struct btf_type *type = btf__type_by_id(ours, id);
		const char *name = btf__name_by_offset(ours, type->name_off),
			   *flavour = strstr(name, "___");
		char base[128];
		int found;

		if (!btf_is_struct(type) || !*name)
			continue;
		snprintf(base, sizeof(base), "%.*s",
			 flavour ? (int)(flavour - name) : (int)strlen(name), name);
		found = btf__find_by_name_kind(kernel, base, BTF_KIND_STRUCT);
		if (found > 0)
			check_fields(name, type, btf__type_by_id(kernel, found));
		else
			printf("absent: %s\n", base);
	}
	printf("%d fields checked\n", checked);
	return wrong != 0;
}
