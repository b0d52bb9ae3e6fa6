// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* All that sockq needs of the kernel is the listing. */
#include "bpf/lib/socket_list.h"
