/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The formats in which runtimes and the kubelet keep names. The input is untrusted: a name is taken
 * only if it is whole, and has nothing but the letters, digits and "_.-" that they all allow.
 */
#pragma once

#include "common/base/dict.h"

/* Any may be empty. */
struct container_names {
	char name[512]; /* it may first hold all of k8s_NAME_POD_NAMESPACE_UID_ATTEMPT */
	char pod[254], pod_namespace[64];
};

#define CONTAINER_LIST_MAX 8192

/* These add struct container_names to a list of at most that many, by a container's id. */
void container_list_add(struct dict *list, const char *id, const char *name);
/* containers.json of containers/storage, which podman and CRI-O use. */
void container_parse_storage(struct dict *list, const char *json);
/* POD_NAMESPACE_NAME-ID.log, in /var/log/containers. */
void container_parse_log_name(struct dict *list, const char *file);
/* NAMESPACE_POD_UID, in /var/log/pods. Its key is the pod's uid. */
void container_parse_pod_directory(struct dict *list, const char *directory);

/* Docker's config.v2.json. This and the next leave `names` alone if they find none. */
bool container_parse_docker(struct container_names *names, const char *json);
/* config.json of an OCI bundle, with the annotations of containerd's CRI plugin. */
bool container_parse_bundle(struct container_names *names, const char *json);
/* CRI-O and cri-dockerd join all of a container's names into one. Parts it, if it is that pod's. */
void container_split_cri_name(struct container_names *names, const char *pod_uid);

/* These give a path to free, or NULL: from Docker's daemon.json, and from storage.conf. */
char *container_parse_data_root(const char *json);
char *container_parse_graphroot(const char *toml);
