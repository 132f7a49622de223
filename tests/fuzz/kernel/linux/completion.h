/* SPDX-License-Identifier: GPL-2.0 */
/* With one thread, a wait that has to wait would never end. */
#ifndef STANDIN_LINUX_COMPLETION_H
#define STANDIN_LINUX_COMPLETION_H

#include "tests/fuzz/check.h"

struct completion {
	bool done;
};

#define init_completion(completion) ((completion)->done = false)
#define complete(completion) ((completion)->done = true)
#define wait_for_completion(completion) check((completion)->done)

#endif
