/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What differs between architectures, for BPF and user space alike. */
#pragma once

#if defined(__TARGET_ARCH_x86)
#include "bpf/abi/arch_x86.h"
#elif defined(__TARGET_ARCH_arm64)
#include "bpf/abi/arch_arm64.h"
#else
#error "bpflight runs on x86-64 and arm64"
#endif
