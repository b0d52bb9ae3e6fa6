// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/syscall/syscall_text.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <linux/mount.h>
#include <sys/wait.h>

#include "bpf/abi/errno.h"
#include "common/base/error.h"
#include "common/base/path.h"
#include "common/record/flow.h"
#include "common/sys/names.h"
#include "common/syscall/mount_secrets.h"
#include "common/syscall/syscall_format.h"

struct arg {
	struct syscall_text *text;
	const struct syscall_record *call;
	struct buf *out;
	size_t index;
	enum arg_type type;
	u64 value;
	const char *data; /* what was fetched for it */
	size_t size;
};

/* The tables put no argument that looks at its neighbours where it has none. */
static u64 neighbour(const struct arg *arg, int distance)
{
	return arg->call->args[arg->index + distance];
}

/* A little-endian number from the fetched bytes; any that are missing are 0. */
static u64 field(const struct arg *arg, size_t offset, size_t size)
{
	u64 value = 0;

	if (offset < arg->size)
		memcpy(&value, arg->data + offset, MIN(size, arg->size - offset));
	return value;
}

static void add_signed(struct buf *out, s64 value)
{
	if (value < 0)
		buf_putc(out, '-');
	buf_u64(out, value < 0 ? -(u64)value : (u64)value);
}

/* Most syscalls have a pointer, and printf() would take much of the time. */
static void add_hex(struct buf *out, u64 value)
{
	buf_puts(out, value ? "0x" : "0");
	for (int shift = value ? (63 - __builtin_clzll(value)) / 4 * 4 : -1; shift >= 0; shift -= 4)
		buf_putc(out, "0123456789abcdef"[value >> shift & 0xf]);
}

/* Only what would end the brackets early is escaped here. The rest is for each output format. */
static void add_between(struct buf *out, const char brackets[2], const char *data, size_t size)
{
	size_t plain = 0;

	buf_putc(out, brackets[0]);
	for (size_t i = 0; i < size; i++) {
		if (data[i] && data[i] != brackets[1] && data[i] != '\\')
			continue;
		buf_add(out, data + plain, i - plain);
		buf_puts(out, data[i] ? "\\" : "\\0");
		plain = data[i] ? i : i + 1;
	}
	buf_add(out, data + plain, size - plain);
	buf_putc(out, brackets[1]);
}

static void add_quoted(struct buf *out, const char *data, size_t size)
{
	add_between(out, "\"\"", data, size);
}

static void add_signal(struct buf *out, int number)
{
	if (signal_name(number))
		buf_puts(out, signal_name(number));
	else
		add_signed(out, number);
}

static void mark_if_truncated(const struct arg *arg)
{
	if (arg->call->truncated >> arg->index & 1) {
		buf_puts(arg->out, "...");
		arg->text->truncated = true;
	}
}

static void write_int(const struct arg *arg)
{
	add_signed(arg->out, (s32)arg->value);
}

static void write_uint(const struct arg *arg)
{
	buf_u64(arg->out, (u32)arg->value);
}

static void write_long(const struct arg *arg)
{
	add_signed(arg->out, arg->call->abi == ABI_COMPAT ? (s32)arg->value : (s64)arg->value);
}

static void write_size(const struct arg *arg)
{
	buf_u64(arg->out, arg->value);
}

static void write_split(const struct arg *arg)
{
	add_signed(arg->out, (s64)(arg->value | neighbour(arg, 1) << 32));
}

static void write_hex(const struct arg *arg)
{
	add_hex(arg->out, arg->value);
}

static void write_pointer(const struct arg *arg)
{
	if (arg->value)
		write_hex(arg);
	else
		buf_puts(arg->out, "NULL");
}

static void write_mode(const struct arg *arg)
{
	buf_printf(arg->out, "%#03o", (u16)arg->value);
}

static void write_create_mode(const struct arg *arg)
{
	if (neighbour(arg, -1) & (O_CREAT | (O_TMPFILE & ~O_DIRECTORY)))
		write_mode(arg);
}

static void write_signal(const struct arg *arg)
{
	add_signal(arg->out, (s32)arg->value);
}

static void write_symbolic(const struct arg *arg)
{
	syscall_write_symbols(arg->out, arg->type, (u32)arg->value);
}

static void write_socket_option(const struct arg *arg)
{
	u32 level = neighbour(arg, -1);

	if (level == SOL_SOCKET || level == IPPROTO_TCP)
		syscall_write_symbols(arg->out,
				      level == SOL_SOCKET ? ARG_SOCKET_OPTION : ARG_TCP_OPTION,
				      (u32)arg->value);
	else
		write_int(arg);
}

/* The argument's value is what has been put in its storage. */
static struct buf *keep_value(const struct arg *arg)
{
	struct buf *value = &arg->text->storage[arg->index];

	arg->text->values[arg->index] = buf_str(value);
	return value;
}

/* As strace -yy has it: TCP:[LOCAL->REMOTE], or UNIX:[INODE->PEER,"NAME"]. */
static void add_socket(struct buf *out, const struct fetched_socket *socket)
{
	struct ends ends = tcp_ends_of(&socket->flow);
	char name[UNIX_NAME_SIZE + 1];

	if (socket->protocol == PROTOCOL_TCP || socket->protocol == PROTOCOL_UDP) {
		buf_puts(out, socket->protocol == PROTOCOL_TCP ? "TCP:[" : "UDP:[");
		buf_puts(out, ends.local);
		if (ends.rport)
			buf_printf(out, "->%s", ends.remote);
	} else {
		buf_printf(out, "UNIX:[%u", socket->inode);
		if (socket->peer_inode)
			buf_printf(out, "->%u", socket->peer_inode);
		unix_name_text(name, socket->name, socket->name_size);
		if (*name) {
			buf_putc(out, ',');
			add_quoted(out, name, strlen(name));
		}
	}
	buf_putc(out, ']');
}

static void write_socket(const struct arg *arg)
{
	struct buf *first = &arg->text->socket;
	struct fetched_socket socket;
	size_t start;

	memcpy(&socket, arg->data + arg->size - sizeof(socket), sizeof(socket));
	buf_putc(arg->out, '<');
	start = arg->out->len;
	add_socket(arg->out, &socket);
	if (!first->len)
		buf_add(first, arg->out->data + start, arg->out->len - start);
	buf_putc(arg->out, '>');
}

static void write_fd(const struct arg *arg)
{
	struct buf *path = &arg->text->storage[arg->index];
	bool is_socket = arg->size > sizeof(struct fetched_socket) && arg->data[arg->size - 1];

	if (arg->type == ARG_DIRECTORY && (s32)arg->value == AT_FDCWD)
		buf_puts(arg->out, "AT_FDCWD");
	else
		write_int(arg);
	if (!arg->size)
		return;
	path_join(path, arg->data, arg->size - (is_socket ? sizeof(struct fetched_socket) : 0));
	keep_value(arg);
	if (is_socket)
		write_socket(arg);
	else
		add_between(arg->out, "<>", path->data, path->len);
}

static void write_string(const struct arg *arg)
{
	struct buf *value = &arg->text->storage[arg->index], *plain = &arg->text->scratch;

	plain->len = 0;
	buf_add(plain, arg->data, strnlen(arg->data, arg->size));
	if (arg->type == ARG_MOUNT_OPTIONS)
		mask_mount_options(value, buf_str(plain));
	else if (arg->type == ARG_MOUNT_SOURCE)
		mask_mount_source(value, buf_str(plain));
	else if (arg->type == ARG_MOUNT_VALUE)
		mask_mount_value(value, arg->text->values[arg->index - 1], buf_str(plain));
	else
		buf_add(value, plain->data, plain->len);
	keep_value(arg);
	add_quoted(arg->out, value->data, value->len);
	mark_if_truncated(arg);
}

static void write_mount_value(const struct arg *arg)
{
	u32 command = neighbour(arg, -2);

	if (command == FSCONFIG_SET_STRING || command == FSCONFIG_SET_PATH ||
	    command == FSCONFIG_SET_PATH_EMPTY)
		write_string(arg);
	else
		write_pointer(arg);
}

static void write_words(const struct arg *arg)
{
	buf_putc(arg->out, '[');
	for (size_t at = 0, length; at < arg->size; at += length + 1) {
		length = strnlen(arg->data + at, arg->size - at);
		buf_puts(arg->out, at ? ", " : "");
		add_quoted(arg->out, arg->data + at, length);
	}
	mark_if_truncated(arg);
	buf_putc(arg->out, ']');
}

static void write_time(const struct arg *arg)
{
	bool narrow = arg->size == 2 * sizeof(s32), compat = arg->call->abi != ABI_NATIVE;
	s64 seconds = narrow ? (s32)field(arg, 0, 4) : (s64)field(arg, 0, 8);
	/* The kernel ignores the padding above a 32-bit program's nanoseconds. */
	s64 nanoseconds = compat ? (s32)field(arg, narrow ? 4 : 8, 4) : (s64)field(arg, 8, 8);

	buf_printf(arg->out, "{tv_sec=%lld, tv_nsec=%lld}", seconds, nanoseconds);
}

static void write_open_how(const struct arg *arg)
{
	buf_puts(arg->out, "{flags=");
	syscall_write_symbols(arg->out, ARG_OPEN_FLAGS, field(arg, 0, 8));
	buf_printf(arg->out, ", mode=%#03llo, resolve=%#llx}", field(arg, 8, 8), field(arg, 16, 8));
}

static void write_clone_args(const struct arg *arg)
{
	buf_puts(arg->out, "{flags=");
	syscall_write_symbols(arg->out, ARG_CLONE_FLAGS, field(arg, 0, 8));
	buf_putc(arg->out, '}');
}

static void write_mount_change(const struct arg *arg)
{
	buf_puts(arg->out, "{attr_set=");
	syscall_write_symbols(arg->out, ARG_MOUNT_ATTRS, field(arg, 0, 8));
	buf_puts(arg->out, ", attr_clr=");
	syscall_write_symbols(arg->out, ARG_MOUNT_ATTRS, field(arg, 8, 8));
	buf_puts(arg->out, ", propagation=");
	syscall_write_symbols(arg->out, ARG_MOUNT_FLAGS, field(arg, 16, 8));
	buf_putc(arg->out, '}');
}

static void write_new_fds(const struct arg *arg)
{
	buf_printf(arg->out, "[%d, %d]", (s32)field(arg, 0, 4), (s32)field(arg, 4, 4));
}

static void write_status(const struct arg *arg)
{
	int status = (s32)field(arg, 0, 4);

	if (WIFEXITED(status)) {
		buf_printf(arg->out, "[code %d", WEXITSTATUS(status));
	} else if (WIFCONTINUED(status)) {
		buf_puts(arg->out, "[continued");
	} else {
		buf_puts(arg->out, WIFSTOPPED(status) ? "[stopped by " : "[killed by ");
		add_signal(arg->out, WIFSTOPPED(status) ? WSTOPSIG(status) : WTERMSIG(status));
	}
	buf_putc(arg->out, ']');
}

static void write_address(const struct arg *arg)
{
	const size_t name_at = sizeof(sa_family_t);
	u32 family = field(arg, 0, name_at), port = ntohs(field(arg, name_at, sizeof(u16)));
	char host[INET6_ADDRSTRLEN];
	struct in6_addr ip;

	buf_putc(arg->out, '{');
	syscall_write_symbols(arg->out, ARG_FAMILY, family);
	if (family == AF_INET && arg->size >= offsetof(struct sockaddr_in, sin_zero)) {
		memcpy(&ip, arg->data + offsetof(struct sockaddr_in, sin_addr),
		       sizeof(struct in_addr));
		buf_printf(arg->out, ", %s:%u", inet_ntop(AF_INET, &ip, host, sizeof(host)), port);
	} else if (family == AF_INET6 &&
		   arg->size >= offsetof(struct sockaddr_in6, sin6_scope_id)) {
		memcpy(&ip, arg->data + offsetof(struct sockaddr_in6, sin6_addr), sizeof(ip));
		buf_printf(arg->out, ", [%s]:%u", inet_ntop(AF_INET6, &ip, host, sizeof(host)),
			   port);
	} else if (family == AF_UNIX && arg->size > name_at) {
		const char *name = arg->data + name_at;
		size_t size = arg->size - name_at;

		/* An abstract name starts with a NUL, and every byte of it counts. */
		buf_puts(arg->out, *name ? ", " : ", @");
		add_quoted(arg->out, name + !*name, *name ? strnlen(name, size) : size - 1);
	} else if (family == AF_INET || family == AF_INET6) {
		buf_puts(arg->out, ", ...");
		arg->text->truncated = true;
	}
	buf_putc(arg->out, '}');
}

static void write_message(const struct arg *arg)
{
	buf_puts(arg->out, "{msg_name=");
	write_address(arg);
	buf_putc(arg->out, '}');
}

/* One that writes nothing leaves its argument out. */
static const struct writer {
	void (*write)(const struct arg *arg);
	size_t least; /* with fewer bytes fetched, the pointer is shown */
} writers[ARG_TYPES] = {
	[ARG_INT] = { write_int },
	[ARG_UINT] = { write_uint },
	[ARG_LONG] = { write_long },
	[ARG_SIZE] = { write_size },
	[ARG_SPLIT] = { write_split },
	[ARG_HEX] = { write_hex },
	[ARG_POINTER] = { write_pointer },
	[ARG_MODE] = { write_mode },
	[ARG_CREATE_MODE] = { write_create_mode },
	[ARG_SIGNAL] = { write_signal },
	[ARG_FD] = { write_fd },
	[ARG_DIRECTORY] = { write_fd },
	[ARG_PATH] = { write_string, 1 },
	[ARG_STRING] = { write_string, 1 },
	[ARG_WORDS] = { write_words, 1 },
	[ARG_TIME] = { write_time, 8 },
	[ARG_TIME64] = { write_time, 16 },
	[ARG_OPEN_HOW] = { write_open_how, 24 },
	[ARG_CLONE_ARGS] = { write_clone_args, 8 },
	[ARG_ADDRESS] = { write_address, 2 },
	[ARG_MESSAGE] = { write_message, 2 },
	[ARG_MOUNT_SOURCE] = { write_string, 1 },
	[ARG_MOUNT_OPTIONS] = { write_string, 1 },
	[ARG_MOUNT_VALUE] = { write_mount_value, 1 },
	[ARG_MOUNT_CHANGE] = { write_mount_change, 24 },
	[ARG_NEW_FDS] = { write_new_fds, 8 },
	[ARG_STATUS] = { write_status, 4 },
	[ARG_PEER] = { write_address, 2 },
	[ARG_PEER_MESSAGE] = { write_message, 2 },
	[ARG_SOCKET_OPTION] = { write_socket_option },
};

static void write_arg(const struct arg *arg)
{
	const struct writer *writer = &writers[arg->type];
	struct syscall_text *text = arg->text;
	size_t start = text->args.len;

	if (arg->size < writer->least)
		write_pointer(arg);
	else if (writer->write)
		writer->write(arg);
	else if (arg->type >= ARG_FIRST_SYMBOLIC)
		write_symbolic(arg);
	if (text->args.len == start)
		return;
	buf_puts(&text->line, start ? ", " : "");
	buf_add(&text->line, text->args.data + start, text->args.len - start);
	buf_putc(&text->args, 0);
}

static void write_result(struct syscall_text *text, const struct syscall_record *call,
			 bool is_address)
{
	buf_puts(&text->line, ") = ");
	if (!call->has_result) {
		buf_putc(&text->line, '?');
	} else if (text->error) {
		buf_puts(&text->line, "-1 ");
		buf_puts(&text->line, errno_name(text->error));
	} else if (is_address) {
		add_hex(&text->line, call->result);
	} else {
		add_signed(&text->line, call->result);
	}
}

static const char *choose_path(const struct syscall_text *text, const struct syscall_format *format)
{
	const char *file = NULL;

	for (size_t i = 0; i < SYSCALL_ARGS; i++) {
		const char *value = text->values[i];

		/* An empty path stands for the file that the fd refers to. */
		if (format->args[i] == ARG_PATH && (!value || *value || !file))
			return value;
		if (format->args[i] == ARG_PATH)
			break;
		if (!file && (format->args[i] == ARG_FD || format->args[i] == ARG_DIRECTORY))
			file = value;
	}
	return file;
}

void syscall_decode(struct syscall_text *text, const struct syscall_record *call,
		    const char *fetched, size_t size)
{
	const struct syscall_format *format = syscall_format(call->kind);
	struct arg arg = { .text = text, .call = call, .out = &text->args, .data = fetched };

	if (syscall_subcall_name(call->subcall))
		strncpy(text->name, syscall_subcall_name(call->subcall), sizeof(text->name) - 1);
	else
		syscall_label(text->name, call->abi, call->number);
	text->error =
		call->has_result && (u64)call->result >= (u64)-ERRNO_MAX ? (int)-call->result : 0;
	text->truncated = false;
	text->args.len = text->line.len = text->socket.len = 0;
	buf_puts(&text->line, text->name);
	buf_putc(&text->line, '(');
	for (; arg.index < SYSCALL_ARGS; arg.index++) {
		text->values[arg.index] = NULL;
		text->storage[arg.index].len = 0;
		arg.type = format->args[arg.index];
		arg.value = call->args[arg.index];
		arg.size = MIN(call->sizes[arg.index], size);
		write_arg(&arg);
		arg.data += arg.size;
		size -= arg.size;
	}
	write_result(text, call, format->gives_address);
	text->path = choose_path(text, format);
}

void syscall_text_free(struct syscall_text *text)
{
	buf_free(&text->args);
	buf_free(&text->line);
	buf_free(&text->socket);
	buf_free(&text->scratch);
	for (size_t i = 0; i < SYSCALL_ARGS; i++)
		buf_free(&text->storage[i]);
}
