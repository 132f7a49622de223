/* SPDX-License-Identifier: GPL-2.0 */
#ifndef STANDIN_LINUX_ALIGN_H
#define STANDIN_LINUX_ALIGN_H

#define ALIGN_DOWN(value, unit) ((value) & ~((typeof(value))(unit)-1))
#define ALIGN(value, unit) ALIGN_DOWN((value) + ((typeof(value))(unit)-1), unit)
#define IS_ALIGNED(value, unit) (!((value) & ((typeof(value))(unit)-1)))

#endif
