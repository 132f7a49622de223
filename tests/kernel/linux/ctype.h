/* SPDX-License-Identifier: GPL-2.0 */
#ifndef STANDIN_LINUX_CTYPE_H
#define STANDIN_LINUX_CTYPE_H

#include <ctype.h>

#endif
