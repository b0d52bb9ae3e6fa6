/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Tells which JavaScript function a frame is of. */
#pragma once

#include "bpf/lib/runtime/runtime.h"

#include "bpf/abi/v8_step.h"

GLOBAL int take_v8_step(u32 slot)
{
	struct capture *capture = runtime_capture(slot, RUNTIME_V8);

	return capture ? v8_step(&capture->vm, &capture->unwinder, &capture->rule, &capture->window,
				 NULL)
		       : VM_FRAME_OTHER;
}
