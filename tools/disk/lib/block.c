// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "tools/disk/lib/block.h"

static const struct {
	const char *member, *name, *bcc_name;
} ops[] = {
	{ "REQ_OP_READ", "read", "Read" },
	{ "REQ_OP_WRITE", "write", "Write" },
	{ "REQ_OP_FLUSH", "flush", "Flush" },
	{ "REQ_OP_DISCARD", "discard", "Discard" },
	{ "REQ_OP_SECURE_ERASE", "secure_erase", "SecureErase" },
	{ "REQ_OP_WRITE_SAME", "write_same", "WriteSame" },
	{ "REQ_OP_WRITE_ZEROES", "write_zeroes", "WriteZeroes" },
	{ "REQ_OP_ZONE_APPEND", "zone_append", "ZoneAppend" },
	{ "REQ_OP_ZONE_OPEN", "zone_open", "ZoneOpen" },
	{ "REQ_OP_ZONE_CLOSE", "zone_close", "ZoneClose" },
	{ "REQ_OP_ZONE_FINISH", "zone_finish", "ZoneFinish" },
	{ "REQ_OP_ZONE_RESET", "zone_reset", "ZoneReset" },
	{ "REQ_OP_ZONE_RESET_ALL", "zone_reset_all", "ZoneResetAll" },
	{ "REQ_OP_DRV_IN", "driver_in", "DrvIn" },
	{ "REQ_OP_DRV_OUT", "driver_out", "DrvOut" },
};

static const struct {
	const char *member, *name;
} flags[] = {
	{ "__REQ_NOWAIT", "NoWait" },	 { "__REQ_BACKGROUND", "Background" },
	{ "__REQ_RAHEAD", "ReadAhead" }, { "__REQ_PREFLUSH", "PreFlush" },
	{ "__REQ_FUA", "FUA" },		 { "__REQ_INTEGRITY", "Integrity" },
	{ "__REQ_IDLE", "Idle" },	 { "__REQ_NOMERGE", "NoMerge" },
	{ "__REQ_PRIO", "Priority" },	 { "__REQ_META", "Metadata" },
	{ "__REQ_SYNC", "Sync" },
};

#define STATUS(number, words)                         \
	{                                             \
		number, words, #number " (" words ")" \
	}

/* By BLK_STS_ code. The later ones have been renumbered, so they are not told apart. */
static const struct block_error errors[] = {
	{},
	STATUS(EOPNOTSUPP, "operation not supported"),
	STATUS(ETIMEDOUT, "timeout"),
	STATUS(ENOSPC, "critical space allocation"),
	STATUS(ENOLINK, "recoverable transport"),
	STATUS(EREMOTEIO, "critical target"),
	STATUS(EBADE, "reservation conflict"),
	STATUS(ENODATA, "critical medium"),
	STATUS(EILSEQ, "protection"),
	STATUS(ENOMEM, "kernel resource"),
	STATUS(EIO, "I/O"),
	STATUS(EREMCHG, "dm internal retry"),
	STATUS(EAGAIN, "nonblocking retry"),
	STATUS(EBUSY, "device resource"),
};

struct block_error block_error(int status)
{
	for (int i = 0; i < (int)ARRAY_SIZE(errors); i++)
		if (status == i || status == -errors[i].number)
			return errors[i];
	return (struct block_error)STATUS(EIO, "offline, invalid, or a zone's or duration's limit");
}

void block_names_read(struct block_names *names, const struct kernel *kernel)
{
	/* The enum was renamed in 6.0. */
	const char *type =
		kernel_enum_value(kernel, "req_op", ops[0].member) < 0 ? "req_opf" : "req_op";

	for (size_t i = 0; i < ARRAY_SIZE(ops); i++)
		names->ops[i] = kernel_enum_value(kernel, type, ops[i].member);
	for (size_t i = 0; i < ARRAY_SIZE(flags); i++)
		names->flags[i] = kernel_enum_value(kernel, "req_flag_bits", flags[i].member);
}

u32 block_op(const struct block_names *names, const char *name)
{
	size_t i = 0;

	while (i + 1 < ARRAY_SIZE(ops) && !streq(ops[i].name, name))
		i++;
	return names->ops[i];
}

u32 block_named_bits(const struct block_names *names)
{
	u32 bits = BLOCK_OP_MASK;

	for (size_t i = 0; i < ARRAY_SIZE(flags); i++)
		if (names->flags[i] >= 0)
			bits |= 1U << names->flags[i];
	return bits;
}

static int find_op(const struct block_names *names, u32 bits)
{
	for (size_t i = 0; i < ARRAY_SIZE(ops); i++)
		if (names->ops[i] == (bits & BLOCK_OP_MASK))
			return (int)i;
	return -1;
}

const char *block_op_name(const struct block_names *names, u32 bits)
{
	int op = find_op(names, bits);

	return op < 0 ? "unknown" : ops[op].name;
}

char block_op_letter(const struct block_names *names, u32 bits)
{
	int op = find_op(names, bits);

	return op >= 0 && op < 4 ? ops[op].bcc_name[0] : 'N';
}

void block_flags_name(const struct block_names *names, u32 bits, char out[BLOCK_FLAGS_SIZE])
{
	int op = find_op(names, bits);
	char *end = out;

	for (size_t i = 0; i < ARRAY_SIZE(flags); i++)
		if (names->flags[i] >= 0 && bits >> names->flags[i] & 1)
			end = stpcpy(stpcpy(end, flags[i].name), "-");
	stpcpy(end, op < 0 ? "Unknown" : ops[op].bcc_name);
}
