/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Steps over one of HotSpot's frames. */
#pragma once

#include "bpf/lib/runtime/runtime.h"

#include "bpf/abi/hotspot_step.h"

/* It reads few words of each frame, so not through the window. */
GLOBAL int take_hotspot_step(u32 slot)
{
	struct capture *capture = runtime_capture(slot, RUNTIME_HOTSPOT);

	return capture ? hotspot_step(&capture->vm, &capture->unwinder, &capture->rule, NULL, NULL)
		       : VM_FRAME_OTHER;
}
