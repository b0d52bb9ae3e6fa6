// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/sys/resolver.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define TIMEOUT_MS 1000
#define TIMEOUTS_MAX 3

/* It answers each path with another, or with an empty one. */
static void __attribute__((noreturn)) serve(int socket)
{
	char path[PATH_MAX], resolved[PATH_MAX];

	/* If it does hang, it must keep no BPF program attached and no pipe open. */
	dup2(socket, STDIN_FILENO);
	closefrom(STDIN_FILENO + 1);
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	while (recv(STDIN_FILENO, path, sizeof(path), 0) > 0) {
		if (!realpath(path, resolved))
			*resolved = 0;
		send(STDIN_FILENO, resolved, strlen(resolved) + 1, MSG_NOSIGNAL);
	}
	_exit(0);
}

static int start(struct resolver *resolver)
{
	int ends[2], pid;

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		return -errno;
	pid = fork();
	if (!pid)
		serve(ends[1]);
	close(ends[1]);
	if (pid < 0) {
		close(ends[0]);
		return -EAGAIN;
	}
	resolver->pid = pid;
	resolver->socket = ends[0];
	return 0;
}

/* A child that hangs may not even die, so only one that has answered is waited for. */
static void end_child(struct resolver *resolver, int wait_flags)
{
	kill(resolver->pid, SIGKILL);
	waitpid(resolver->pid, NULL, wait_flags);
	close(resolver->socket);
	resolver->pid = 0;
}

int resolver_realpath(struct resolver *resolver, const char *path, char resolved[PATH_MAX])
{
	size_t size = strlen(path) + 1;
	int err;

	if (size > PATH_MAX)
		return -ENAMETOOLONG;
	if (resolver->timeouts >= TIMEOUTS_MAX)
		return -ETIMEDOUT;
	err = resolver->pid ? 0 : start(resolver);
	if (err)
		return err;
	if (send(resolver->socket, path, size, MSG_NOSIGNAL) < 0 ||
	    poll(&(struct pollfd){ resolver->socket, POLLIN }, 1, TIMEOUT_MS) <= 0 ||
	    recv(resolver->socket, resolved, PATH_MAX, 0) <= 0) {
		end_child(resolver, WNOHANG);
		resolver->timeouts++;
		return -ETIMEDOUT;
	}
	return *resolved ? 0 : -ENOENT;
}

void resolver_stop(struct resolver *resolver)
{
	if (resolver->pid)
		end_child(resolver, 0);
}
