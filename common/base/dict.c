// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/base/dict.h"

#include <sys/auxv.h>

/* One allocation: this header, the value, the key. */
struct dict_entry {
	struct dict_entry *next;
	u32 hash;
	u32 index;
	u32 key_offset;
	u32 key_size;
	u64 value[];
};

static struct dict_entry *entry_of(const void *value)
{
	return (struct dict_entry *)((char *)value - offsetof(struct dict_entry, value));
}

static u64 mix(u64 a, u64 b)
{
	unsigned __int128 product = (unsigned __int128)a * b;

	return (u64)product ^ (u64)(product >> 64);
}

/* Seeded at random in each run, so that traced names cannot be chosen to collide. */
static u32 hash_bytes(const char *bytes, size_t size)
{
	static u64 seed;
	u64 hash, word;

	if (!seed)
		memcpy(&seed, (const void *)getauxval(AT_RANDOM), sizeof(seed));
	hash = seed ^ size;
	for (; size >= sizeof(word); bytes += sizeof(word), size -= sizeof(word)) {
		memcpy(&word, bytes, sizeof(word));
		hash = mix(hash ^ word, 0x9e3779b97f4a7c15);
	}
	word = 0;
	if (size)
		memcpy(&word, bytes, size);
	return mix(hash ^ word, 0xd6e8feb86659fd93);
}

const void *dict_key(const void *value)
{
	return (const char *)value + entry_of(value)->key_offset;
}

size_t dict_key_size(const void *value)
{
	return entry_of(value)->key_size;
}

size_t dict_index(const void *value)
{
	return entry_of(value)->index;
}

static struct dict_entry **bucket_of(const struct dict *dict, u32 hash)
{
	return &dict->buckets[hash & (dict->nr_buckets - 1)];
}

static void *find(const struct dict *dict, u32 hash, const void *key, size_t key_size)
{
	if (!dict->nr_buckets)
		return NULL;
	for (struct dict_entry *entry = *bucket_of(dict, hash); entry; entry = entry->next)
		if (entry->hash == hash && entry->key_size == key_size &&
		    (!key_size || !memcmp(dict_key(entry->value), key, key_size)))
			return entry->value;
	return NULL;
}

static void link_entry(struct dict *dict, struct dict_entry *entry)
{
	struct dict_entry **bucket = bucket_of(dict, entry->hash);

	entry->next = *bucket;
	*bucket = entry;
}

static void grow(struct dict *dict)
{
	void *value;

	free(dict->buckets);
	dict->nr_buckets = dict->nr_buckets ? dict->nr_buckets * 2 : 16;
	dict->buckets = mem_zalloc(dict->nr_buckets * sizeof(void *));
	dict_for_each(value, dict)
		link_entry(dict, entry_of(value));
}

void *dict_get(const struct dict *dict, const void *key, size_t key_size)
{
	return find(dict, hash_bytes(key, key_size), key, key_size);
}

void *dict_put(struct dict *dict, const void *key, size_t key_size, size_t value_size)
{
	u32 hash = hash_bytes(key, key_size);
	void *value = find(dict, hash, key, key_size);
	size_t key_offset = (value_size + 7) & ~7UL;
	struct dict_entry *entry;

	if (value)
		return value;
	if (dict_len(dict) >= dict->nr_buckets)
		grow(dict);
	entry = mem_zalloc(sizeof(*entry) + key_offset + key_size + 1);
	entry->hash = hash;
	entry->index = dict_len(dict);
	entry->key_offset = key_offset;
	entry->key_size = key_size;
	if (key_size)
		memcpy((char *)entry->value + key_offset, key, key_size);
	link_entry(dict, entry);
	vec_push(&dict->values, entry->value);
	return entry->value;
}

void dict_remove(struct dict *dict, void *value)
{
	struct dict_entry *entry = entry_of(value), **link = bucket_of(dict, entry->hash);
	void *last = dict->values.at[--dict->values.len];

	while (*link != entry)
		link = &(*link)->next;
	*link = entry->next;
	dict->values.at[entry->index] = last;
	entry_of(last)->index = entry->index;
	free(entry);
}

void **dict_sorted(const struct dict *dict, int (*compare)(const void *, const void *))
{
	void **values = mem_dup(dict->values.at, dict_len(dict) * sizeof(void *));

	qsort(values, dict_len(dict), sizeof(void *), compare);
	return values;
}

const char *dict_intern(struct dict *dict, const char *text)
{
	return dict_key(dict_put(dict, text, strlen(text), 0));
}

void dict_free(struct dict *dict)
{
	void *value;

	dict_for_each(value, dict)
		free(entry_of(value));
	vec_free(&dict->values);
	free(dict->buckets);
	*dict = (struct dict){};
}
