/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The one syntax that names a probe: docs/probes.md. */
#pragma once

#include <regex.h>

#include "common/base/dict.h"

#define SPEC_LENGTH_MAX 4096

enum probe_kind {
	PROBE_KERNEL_FUNCTION,
	PROBE_TRACEPOINT,
	PROBE_USER_FUNCTION,
	PROBE_USDT,
};

struct probe_spec {
	enum probe_kind kind;
	bool on_return;
	const char *library; /* "" for the traced program; NULL in the kernel */
	const char *group;   /* a category or provider, as a glob */
	const char *pattern;
	const struct dict *names; /* if set, it means these symbols, whatever the pattern */
	const char *version;	  /* of a symbol, or NULL */
	u64 offset;		  /* in a user function */
	u32 line;		  /* if set, the pattern is a source file */
	char *signature; /* a parameter list that followed the name, or NULL; its setter frees it */
	char *text;	 /* as it was typed */
	char *parts;
	regex_t regex;
	bool is_regex;
};

/* Where the probe's name ends in a text that goes on with a signature, condition or format. */
size_t spec_length(const char *text);
/* Call spec_free() even after a failure. */
int spec_parse(struct probe_spec *spec, const char *text, size_t length, bool is_regex);
void spec_free(struct probe_spec *spec);

bool spec_has_wildcards(const struct probe_spec *spec);
bool spec_matches(const struct probe_spec *spec, const char *name);
bool spec_matches_group(const struct probe_spec *spec, const char *group);
