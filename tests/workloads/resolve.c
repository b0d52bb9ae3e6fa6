// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* resolve MODE [NAME...]: looks up names. A test gives it a hosts file and no network. */
#include "work_spans.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <netdb.h>
#include <pthread.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#define NR_URETPROBE 335

static void look_up(const char *name)
{
	struct addrinfo *found;

	if (!getaddrinfo(name, NULL, NULL, &found))
		freeaddrinfo(found);
}

static void look_up_in_every_way(const char *name)
{
	struct hostent entry, *found;
	char buffer[1024];
	int error;

	look_up(name);
	gethostbyname(name);
	gethostbyname2(name, AF_INET);
	gethostbyname_r(name, &entry, buffer, sizeof(buffer), &found, &error);
	gethostbyname2_r(name, AF_INET, &entry, buffer, sizeof(buffer), &found, &error);
}

/* As a sandbox does that was written before return probes had a system call. */
static int forbid_return_probes(void)
{
	struct sock_filter filter[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, NR_URETPROBE, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};

	return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
	       prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){ 4, filter });
}

static void say(void *text)
{
	puts(text);
}

/* Built with -fexceptions, the handler runs only if the stack unwinds through getaddrinfo(). */
static void *look_up_cancelled(void *name)
{
	pthread_cleanup_push(say, "unwound");
	pthread_cancel(pthread_self());
	look_up(name);
	pthread_cleanup_pop(0);
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t thread;

	alarm(900);
	if (argc < 3 || forbid_return_probes())
		return 2;
	if (!strcmp(argv[1], "wait")) {
		puts("ready");
		fflush(stdout);
		getchar();
	}
	if (!strcmp(argv[1], "cancel"))
		return pthread_create(&thread, NULL, look_up_cancelled, argv[2]) ||
		       pthread_join(thread, NULL);
	for (int i = 2; i < argc; i++)
		TIMED("lookup",
		      (!strcmp(argv[1], "every") ? look_up_in_every_way : look_up)(argv[i]));
	write_spans();
	return 0;
}
