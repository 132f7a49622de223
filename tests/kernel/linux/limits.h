/* SPDX-License-Identifier: GPL-2.0 */
#ifndef STANDIN_LINUX_LIMITS_H
#define STANDIN_LINUX_LIMITS_H

#define U8_MAX 0xff
#define U16_MAX 0xffff
#define U32_MAX 0xffffffffU
#define U64_MAX 0xffffffffffffffffULL

#endif
