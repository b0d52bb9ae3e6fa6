// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/sys/container_formats.h"

#include "common/base/json_scan.h"
#include "common/sys/cgroup.h"

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-"
#define SET(member, text) set_name(member, sizeof(member), text)

static bool set_name(char *name, size_t size, const char *text)
{
	size_t length = text ? strspn(text, NAME_CHARACTERS) : 0;

	if (!length || text[length] || length >= size)
		return false;
	memcpy(name, text, length + 1);
	return true;
}

static bool is_id(const char *text)
{
	return strspn(text, "0123456789abcdef") == CONTAINER_ID_LENGTH &&
	       !text[CONTAINER_ID_LENGTH];
}

/* The first to name a container stands. */
static void add(struct dict *list, const char *key, const struct container_names *names)
{
	if (dict_len(list) < CONTAINER_LIST_MAX && !dict_get(list, key, strlen(key)))
		memcpy(dict_put(list, key, strlen(key), sizeof(*names)), names, sizeof(*names));
}

void container_list_add(struct dict *list, const char *id, const char *name)
{
	struct container_names names = {};

	if (is_id(id) && SET(names.name, name))
		add(list, id, &names);
}

static void take_stored_container(struct dict *list, struct json_scan *scan)
{
	struct container_names names = {};
	char id[CONTAINER_ID_LENGTH + 1] = "";
	size_t members = 0;

	for (const char *key; (key = json_next_key(scan, &members));) {
		if (streq(key, "id")) {
			SET(id, json_string(scan));
		} else if (streq(key, "names")) {
			for (size_t items = 0; json_next_item(scan, &items);) {
				const char *name = json_string(scan);

				if (items == 1)
					SET(names.name, name);
			}
		} else {
			json_skip(scan);
		}
	}
	if (!scan->failed)
		container_list_add(list, id, names.name);
}

void container_parse_storage(struct dict *list, const char *json)
{
	struct json_scan scan = { json };

	for (size_t items = 0; json_next_item(&scan, &items);)
		take_stored_container(list, &scan);
	json_scan_free(&scan);
}

/* Kubernetes allows no underscore in a name, and so parts them with it. */
static bool split(char *text, char **fields, size_t count)
{
	for (size_t i = 0; i < count; i++)
		fields[i] = strsep(&text, "_");
	return fields[count - 1] && !text;
}

void container_parse_log_name(struct dict *list, const char *file)
{
	char *text = str_dup(file), *dash = strrchr(text, '-'), *fields[3];
	struct container_names names = {};

	/* The kubelet truncates a long name, which leaves no whole id. */
	if (dash && has_suffix(dash, ".log")) {
		*strrchr(dash, '.') = 0;
		*dash = 0;
		if (is_id(dash + 1) && split(text, fields, 3) && SET(names.pod, fields[0]) &&
		    SET(names.pod_namespace, fields[1]) && SET(names.name, fields[2]))
			add(list, dash + 1, &names);
	}
	free(text);
}

void container_parse_pod_directory(struct dict *list, const char *directory)
{
	char *text = str_dup(directory), *fields[3];
	struct container_names names = {};

	if (split(text, fields, 3) && *fields[2] && strlen(fields[2]) <= POD_UID_LENGTH &&
	    SET(names.pod_namespace, fields[0]) && SET(names.pod, fields[1]))
		add(list, fields[2], &names);
	free(text);
}

void container_split_cri_name(struct container_names *names, const char *pod_uid)
{
	char *text = str_dup(names->name), *fields[6];
	struct container_names parts = {};

	/* POD stands for the sandbox, which Kubernetes does not count as a container. */
	if (*pod_uid && split(text, fields, 6) && streq(fields[0], "k8s") &&
	    streq(fields[4], pod_uid) && (streq(fields[1], "POD") || SET(parts.name, fields[1])) &&
	    SET(parts.pod, fields[2]) && SET(parts.pod_namespace, fields[3]))
		*names = parts;
	free(text);
}

/* A text member of the outermost object, to free; NULL unless all of the JSON is sound. */
static char *top_member(const char *json, const char *wanted)
{
	struct json_scan scan = { json };
	char *value = NULL;
	size_t members = 0;

	for (const char *key; (key = json_next_key(&scan, &members));) {
		if (!value && streq(key, wanted))
			value = str_dup(json_string(&scan) ?: "");
		else
			json_skip(&scan);
	}
	json_scan_free(&scan);
	if (!scan.failed)
		return value;
	free(value);
	return NULL;
}

bool container_parse_docker(struct container_names *names, const char *json)
{
	char *name = top_member(json, "Name");
	bool found = name && SET(names->name, name + (*name == '/'));

	free(name);
	return found;
}

static void take_annotations(struct container_names *names, struct json_scan *scan)
{
	size_t members = 0;

	for (const char *key; (key = json_next_key(scan, &members));) {
		if (streq(key, "io.kubernetes.cri.container-name"))
			SET(names->name, json_string(scan));
		else if (streq(key, "io.kubernetes.cri.sandbox-name"))
			SET(names->pod, json_string(scan));
		else if (streq(key, "io.kubernetes.cri.sandbox-namespace"))
			SET(names->pod_namespace, json_string(scan));
		else
			json_skip(scan);
	}
}

bool container_parse_bundle(struct container_names *names, const char *json)
{
	struct container_names found = {};
	struct json_scan scan = { json };
	size_t members = 0;

	for (const char *key; (key = json_next_key(&scan, &members));) {
		if (streq(key, "annotations"))
			take_annotations(&found, &scan);
		else
			json_skip(&scan);
	}
	json_scan_free(&scan);
	if (scan.failed || !*found.pod || !*found.pod_namespace)
		return false;
	*names = found;
	return true;
}

char *container_parse_data_root(const char *json)
{
	return top_member(json, "data-root");
}

char *container_parse_graphroot(const char *toml)
{
	for (const char *line = toml; line; line = strchr(line, '\n')) {
		const char *value;
		size_t length;

		line += strspn(line, " \t\n");
		value = after_prefix(line, "graphroot");
		value = value ? after_prefix(value + strspn(value, " \t="), "\"") : NULL;
		length = value ? strcspn(value, "\"\n") : 0;
		if (length && value[length] == '"')
			return str_format("%.*s", (int)length, value);
	}
	return NULL;
}
