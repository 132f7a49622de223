/* SPDX-License-Identifier: GPL-2.0 */
/* Stand-ins for what new kernels' headers use and Debian's sparse does not know. */
#define __typeof_unqual__ __typeof__

/* MODULE_INFO() needs the length of a literal to be a constant. */
#define __builtin_strlen(text) (sizeof(text) - 1)
