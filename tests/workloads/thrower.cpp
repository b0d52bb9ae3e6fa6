// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// Under a filter that kills it for any system call that it does not need, it throws through a
// function in 10 of 30 calls. It also leaks by operator new.
#include <cstddef>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace shop
{
struct alignas(64) Crate {
	char bytes[192];
};

void *volatile sink;

__attribute__((noipa)) int check(int number)
{
	if (number % 3 == 0)
		throw number;
	return number;
}

__attribute__((noipa)) void hoard()
{
	sink = new long;
	sink = new char[1000];
	sink = new Crate;
	delete static_cast<Crate *>(sink = new Crate);
	delete[] static_cast<int *>(sink = new int[9]);
}
}

#define ALLOW(call) BPF_JUMP(BPF_JMP | BPF_JEQ, call, 0, 1), BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)

int main(int argc, char **)
{
	sock_filter code[] = { BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
			       ALLOW(SYS_exit_group), ALLOW(SYS_futex), ALLOW(SYS_brk), ALLOW(SYS_getrandom),
			       BPF_STMT(BPF_RET, SECCOMP_RET_KILL_PROCESS) };
	sock_fprog filter = { sizeof(code) / sizeof(*code), code };
	int caught = 0;

	if (argc > 1) {
		shop::hoard();
		return 0;
	}
	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter))
		return 2;
	for (int i = 0; i < 30; i++) {
		try {
			shop::check(i);
		} catch (int) {
			caught++;
		}
	}
	return caught == 10 ? 0 : 1;
}
