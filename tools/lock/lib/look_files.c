// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Waits on pipes, sockets and file locks, and the processes at their other ends. */
#include "tools/lock/lib/look.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/un.h>

#include "bpf/abi/syscall.h"

/* A thread that polls more is an event loop. */
#define POLLED_MAX 4
#define COMPAT_F_SETLKW64 14
/* Of the processes that have one file open. */
#define SHARERS_MAX 4096

struct file_key {
	enum {
		BY_FD,
		BY_INODE,
		BY_SOCK,
		BY_BOUND,
		BY_NAME,
		BY_FLOW,
		BY_PORT,
	} by;
	u32 small;
	u64 large;
	struct address from, to;
};

/* A list in look->files. Each later entry has a key of its own: the list's, and its position. */
struct file_list {
	const struct open_file *file;
	struct file_list *next;
	u32 count;
};

static const char *name_of(const struct open_file *open)
{
	return (const char *)(open + 1);
}

static const struct held_lock *locks_of(const struct open_file *open)
{
	return (const void *)(name_of(open) + open->name_size);
}

static void index_file(struct look *look, struct file_key key, const struct open_file *open)
{
	struct file_list *head = dict_put(&look->files, &key, sizeof(key), sizeof(*head)), *entry;
	u64 place[2] = { (u64)head, head->count };

	if (!head->count++) {
		head->file = open;
	} else if (head->count <= SHARERS_MAX) {
		entry = dict_put(&look->files, place, sizeof(place), sizeof(*entry));
		*entry = (struct file_list){ open, head->next };
		head->next = entry;
	}
}

static const struct file_list *files_at(struct look *look, struct file_key key)
{
	look_list_files(look);
	return dict_get(&look->files, &key, sizeof(key));
}

/* An abstract name starts with a NUL, which is written as '@'. */
static const char *intern_name(struct look *look, const char *name)
{
	char text[UNIX_NAME_SIZE + 1] = {};

	memcpy(text, name, UNIX_NAME_SIZE);
	if (!text[0])
		text[0] = '@';
	return dict_intern(&look->texts, text);
}

static struct file_key name_key(const char *interned)
{
	return (struct file_key){ BY_NAME, .large = (u64)interned };
}

static void index_socket(struct look *look, const struct open_file *open)
{
	const struct seen_file *file = &open->file;
	const struct flow *flow = &file->flow;

	if (file->class == FILE_UNIX)
		index_file(look, (struct file_key){ BY_SOCK, .large = file->sock }, open);
	if (open->name_size) {
		index_file(look, (struct file_key){ BY_BOUND, .large = file->bound }, open);
		index_file(look, name_key(intern_name(look, name_of(open))), open);
	}
	if (file->class == FILE_TCP && file->listens)
		index_file(look, (struct file_key){ BY_PORT, flow->lport }, open);
	else if (file->class == FILE_TCP)
		index_file(look,
			   (struct file_key){ BY_FLOW, flow->lport, flow->rport, flow->laddr,
					      flow->raddr },
			   open);
}

/* The one after `open`, or the first if that is NULL. */
static const struct open_file *next_file(const struct look *look, const struct open_file *open)
{
	const struct buf *listed = &look->listed_files;
	size_t at = open ? (const char *)(locks_of(open) + open->nr_locks) - listed->data : 0;

	if (at + sizeof(*open) > listed->len)
		return NULL;
	open = (const void *)(listed->data + at);
	at += sizeof(*open) + open->name_size + open->nr_locks * sizeof(struct held_lock);
	return at <= listed->len ? open : NULL;
}

#define for_each_file(open, look) \
	for (const struct open_file *(open) = NULL; ((open) = next_file(look, open));)

void look_list_files(struct look *look)
{
	if (look->has_files)
		return;
	look->has_files = true;
	look->err = object_read_iterator_if_present(look->object, PROG_list_files_required,
						    &look->listed_files);
	for_each_file(open, look)
	{
		struct process *process = look_process(look, open->pid);
		u8 class = open->file.class;

		if (!process)
			continue;
		process->listens |= open->file.listens;
		process->unread +=
			open->file.listens || open->file.accepted ? open->file.unread : 0;
		if (process->polls)
			index_file(look, (struct file_key){ BY_FD, open->pid, open->fd }, open);
		if (open->nr_locks || class == FILE_PIPE || class == FILE_FIFO)
			index_file(look, (struct file_key){ BY_INODE, .large = open->file.inode },
				   open);
		index_socket(look, open);
	}
}

static struct process *process_with_work_in(struct look *look, const struct open_file *open)
{
	const struct seen_file *file = &open->file;

	return file->unread && (file->listens || file->accepted) ? look_process(look, open->pid)
								 : NULL;
}

/* Whoever meant to take the work would have been woken by it. */
void look_find_neglected(struct look *look)
{
	struct dict attended = {};

	look_list_files(look);
	for_each_file(open, look)
	{
		const struct process *process = process_with_work_in(look, open);

		if (process && process->ran_at + look->min_ns > look->time)
			dict_put(&attended, &open->file.inode, sizeof(u64), 0);
	}
	for_each_file(open, look)
	{
		struct process *process = process_with_work_in(look, open);

		if (process && !dict_get(&attended, &open->file.inode, sizeof(u64)))
			process->neglected = &open->file;
	}
	dict_free(&attended);
}

const char *file_unix_name(struct look *look, const struct seen_file *file)
{
	const struct file_list *list = files_at(
		look, (struct file_key){ BY_BOUND, .large = file->peer_bound ?: file->bound });

	return list ? intern_name(look, name_of(list->file)) : NULL;
}

static bool classify_transfer(struct thread *thread, const struct seen_file *file, int fd,
			      bool writes)
{
	static const enum wait_kind kinds[] = {
		[FILE_PIPE] = WAIT_PIPE, [FILE_FIFO] = WAIT_PIPE, [FILE_TERMINAL] = WAIT_TERMINAL,
		[FILE_TCP] = WAIT_TCP,	 [FILE_UDP] = WAIT_UDP,	  [FILE_UNIX] = WAIT_UNIX,
	};

	if (file->class == FILE_OTHER)
		return false;
	thread->file = file;
	thread->fd = fd;
	thread->kind = file->listens ? WAIT_ACCEPT : kinds[file->class];
	if (file->listens)
		thread->op = FOR_NOTHING;
	else if (file->connecting)
		thread->op = FOR_CONNECT;
	else if (writes)
		thread->op = FOR_WRITE;
	else
		thread->op = file->awaits_answer ? FOR_ANSWER : FOR_READ;
	return true;
}

/* Returns how many there are, which may be more than it has filled in. */
static size_t read_selected(struct look *look, const struct thread *thread,
			    struct pollfd polled[POLLED_MAX])
{
	const u64 *args = thread->seen->args;
	u32 limit = args[0];
	size_t count = 0;

	if (limit > FD_SETSIZE)
		return POLLED_MAX + 1;
	for (int set = 1; set <= 2; set++) {
		u8 bits[FD_SETSIZE / 8] = {};

		if (args[set] && !look_read_memory(look, thread, args[set], bits, (limit + 7) / 8))
			return POLLED_MAX + 1;
		for (u32 fd = 0; fd < limit; fd++)
			if (bits[fd / 8] >> fd % 8 & 1 && count++ < POLLED_MAX)
				polled[count - 1] =
					(struct pollfd){ (int)fd, set == 1 ? POLLIN : POLLOUT };
	}
	return count;
}

static size_t read_polled(struct look *look, const struct thread *thread,
			  struct pollfd polled[POLLED_MAX])
{
	const u64 *args = thread->seen->args;
	u32 count = args[1];

	if (thread->seen->call == CALL_SELECT)
		return read_selected(look, thread, polled);
	return count <= POLLED_MAX && look_read_memory(look, thread, args[0], polled,
						       count * sizeof(*polled))
		       ? count
		       : POLLED_MAX + 1;
}

/* A call with a timeout is a poll of one descriptor, or of a few if some are there to wake it. */
static void classify_poll(struct look *look, struct thread *thread)
{
	struct pollfd polled[POLLED_MAX];
	size_t count = read_polled(look, thread, polled);

	thread->kind = count ? WAIT_POLL : WAIT_SLEEP;
	for (size_t i = 0; count <= POLLED_MAX && i < count; i++) {
		const struct file_list *list = files_at(
			look, (struct file_key){ BY_FD, thread->seen->pid, (u32)polled[i].fd });
		const struct seen_file *file = list ? &list->file->file : NULL;
		bool writes = polled[i].events & POLLOUT;

		if (file && thread->op != FOR_WRITE &&
		    (count == 1 || writes || file->awaits_answer || file->class == FILE_TERMINAL))
			classify_transfer(thread, file, polled[i].fd, writes);
	}
}

static bool classify_lock(struct thread *thread, enum wait_kind kind)
{
	thread->kind = kind;
	thread->op = FOR_LOCK;
	thread->file = &thread->seen->file;
	thread->fd = (int)thread->seen->args[0];
	thread->address = thread->file->inode;
	return true;
}

/* It waits because the listener's queue is full. */
static void classify_unix_connect(struct look *look, struct thread *thread)
{
	struct sockaddr_un address = {};
	const u64 *args = thread->seen->args;

	thread->op = FOR_CONNECT;
	if (look_read_memory(look, thread, args[1], &address, MIN((u32)args[2], sizeof(address))))
		thread->socket_name = intern_name(look, address.sun_path);
}

bool file_classify(struct look *look, struct thread *thread)
{
	const struct seen_thread *seen = thread->seen;
	u32 command = seen->args[1];

	switch (seen->call) {
	case CALL_POLL:
	case CALL_SELECT:
		classify_poll(look, thread);
		return true;
	case CALL_FLOCK:
		return classify_lock(thread, WAIT_FLOCK);
	case CALL_FCNTL:
		if (command == F_SETLKW || command == COMPAT_F_SETLKW64)
			return classify_lock(thread, WAIT_POSIX_LOCK);
		return command == F_OFD_SETLKW && classify_lock(thread, WAIT_OFD_LOCK);
	case CALL_READ:
	case CALL_WRITE:
	case CALL_ACCEPT:
	case CALL_CONNECT:
		if (!classify_transfer(thread, &seen->file, (int)seen->args[0],
				       seen->call == CALL_WRITE))
			return false;
		if (seen->call == CALL_CONNECT && thread->kind == WAIT_UNIX)
			classify_unix_connect(look, thread);
		return true;
	default:
		return false;
	}
}

/* False if only part of that is known: it is then the widest that it could be. */
static bool read_wanted_lock(struct look *look, const struct thread *thread,
			     struct held_lock *wanted)
{
	const struct seen_thread *seen = thread->seen;
	struct flock asked;

	*wanted = (struct held_lock){ 0, ~0ULL, thread->kind == WAIT_FLOCK, true };
	if (wanted->is_flock) {
		wanted->is_exclusive = seen->args[1] & LOCK_EX;
		return true;
	}
	if (seen->abi == ABI_COMPAT ||
	    !look_read_memory(look, thread, seen->args[2], &asked, sizeof(asked)))
		return false;
	wanted->is_exclusive = asked.l_type == F_WRLCK;
	if (asked.l_whence != SEEK_SET || asked.l_len < 0)
		return false;
	wanted->start = asked.l_start;
	if (asked.l_len)
		wanted->end = wanted->start + asked.l_len - 1;
	return true;
}

static bool is_in_the_way(const struct thread *thread, const struct held_lock *wanted,
			  const struct open_file *open, const struct held_lock *held)
{
	bool is_own =
		held->by_process
			? thread->kind == WAIT_POSIX_LOCK && open->pid == thread->seen->pid
			: thread->kind != WAIT_POSIX_LOCK && open->file.file == thread->file->file;

	return !is_own && held->is_flock == wanted->is_flock &&
	       (held->is_exclusive || wanted->is_exclusive) && held->start <= wanted->end &&
	       wanted->start <= held->end;
}

/* Children inherit a lock. If its taker has gone, as after `flock 9`, the eldest has it. */
static struct candidates lock_holders(struct look *look, const struct thread *thread)
{
	struct file_key key = { BY_INODE, .large = thread->file->inode };
	struct candidates found = {};
	struct held_lock wanted;
	bool is_exact = read_wanted_lock(look, thread, &wanted);

	for (const struct file_list *each = files_at(look, key); each; each = each->next) {
		const struct held_lock *held = locks_of(each->file);

		for (u32 i = 0; i < each->file->nr_locks; i++)
			if (is_in_the_way(thread, &wanted, each->file, &held[i]))
				candidates_add(&found, look_process(look, each->file->pid),
					       held[i].taken_here);
	}
	if (!is_exact && found.count > 1)
		found.best = NULL;
	return found;
}

/* An end is often inherited by processes that never use it: the writer itself, or its shell. */
static void add_other_end(struct look *look, struct candidates *found, const struct thread *waiter,
			  const struct open_file *open)
{
	struct process *process = look_process(look, open->pid);
	u8 call = process->first->seen->call;
	int rank = 3;

	if (process == waiter->process)
		rank = 0;
	else if (process->pid == 1 || call == CALL_WAIT4 || call == CALL_WAITID ||
		 call == CALL_SIGSUSPEND)
		rank = 1;
	else if (process->pid == waiter->seen->ppid)
		rank = 2;
	candidates_add(found, process, rank);
}

static void add_all(struct look *look, struct candidates *found, const struct thread *waiter,
		    struct file_key key)
{
	for (const struct file_list *each = files_at(look, key); each; each = each->next)
		add_other_end(look, found, waiter, each->file);
}

static void add_pipe_ends(struct look *look, struct candidates *found, const struct thread *waiter)
{
	struct file_key key = { BY_INODE, .large = waiter->file->inode };

	for (const struct file_list *each = files_at(look, key); each; each = each->next)
		if (waiter->op == FOR_WRITE ? each->file->file.readable : each->file->file.writable)
			add_other_end(look, found, waiter, each->file);
}

static void add_unix_peers(struct look *look, struct candidates *found, const struct thread *waiter)
{
	const struct seen_file *file = waiter->file;

	if (waiter->socket_name) {
		add_all(look, found, waiter, name_key(waiter->socket_name));
		/* Containers may each have a socket of that name. */
		for (const struct file_list *each = files_at(look, name_key(waiter->socket_name));
		     each && each->next; each = each->next)
			if (each->file->file.sock != each->next->file->file.sock)
				found->best = NULL;
	} else if (file->peer) {
		add_all(look, found, waiter, (struct file_key){ BY_SOCK, .large = file->peer });
	}
	if (!found->count && file->peer_bound)
		add_all(look, found, waiter,
			(struct file_key){ BY_BOUND, .large = file->peer_bound });
}

static bool same_address(const struct address *a, const struct address *b)
{
	return !memcmp(a, b, sizeof(*a));
}

static bool stays_in_namespace(const struct flow *flow)
{
	return same_address(&flow->laddr, &flow->raddr) ||
	       (is_ipv4(&flow->raddr) && *(const u8 *)&flow->raddr.words[3] == 127);
}

static bool listens_for(const struct flow *listener, const struct flow *flow)
{
	struct address any4 = ipv4_address(0), any6 = {};

	if (!stays_in_namespace(flow))
		return same_address(&listener->laddr, &flow->raddr);
	return listener->netns == flow->netns &&
	       (same_address(&listener->laddr, &flow->raddr) ||
		same_address(&listener->laddr, &any6) ||
		(same_address(&listener->laddr, &any4) && is_ipv4(&flow->raddr)));
}

/* The holder of the reversed flow, or if nobody has accepted that, the listener. */
static void add_tcp_peers(struct look *look, struct candidates *found, const struct thread *waiter)
{
	const struct flow *flow = &waiter->file->flow;
	struct file_key key = { BY_FLOW, flow->rport, flow->lport, flow->raddr, flow->laddr };
	const struct file_list *each;

	for (each = files_at(look, key); each; each = each->next)
		if (!stays_in_namespace(flow) || each->file->file.flow.netns == flow->netns)
			add_other_end(look, found, waiter, each->file);
	if (found->count)
		return;
	for (each = files_at(look, (struct file_key){ BY_PORT, flow->rport }); each;
	     each = each->next)
		if (each->file->file.unread && listens_for(&each->file->file.flow, flow))
			add_other_end(look, found, waiter, each->file);
}

struct candidates file_holders(struct look *look, const struct thread *thread)
{
	struct candidates found = {};

	if (thread->op == FOR_LOCK)
		return lock_holders(look, thread);
	if (thread->kind == WAIT_PIPE)
		add_pipe_ends(look, &found, thread);
	else if (thread->kind == WAIT_UNIX)
		add_unix_peers(look, &found, thread);
	else if (thread->kind == WAIT_TCP)
		add_tcp_peers(look, &found, thread);
	return found;
}
