/* SPDX-License-Identifier: GPL-2.0 */
#ifndef STANDIN_LINUX_STRING_H
#define STANDIN_LINUX_STRING_H

#include <linux/types.h>
#include <string.h>

#endif
