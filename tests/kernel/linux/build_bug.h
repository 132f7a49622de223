/* SPDX-License-Identifier: GPL-2.0 */
#ifndef STANDIN_LINUX_BUILD_BUG_H
#define STANDIN_LINUX_BUILD_BUG_H

#include <assert.h>

/* As in the kernel, the message is optional. */
#undef static_assert
#define static_assert(condition, ...) _Static_assert(condition, #condition)

#endif
