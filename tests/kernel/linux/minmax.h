/* SPDX-License-Identifier: GPL-2.0 */
#ifndef STANDIN_LINUX_MINMAX_H
#define STANDIN_LINUX_MINMAX_H

/* Each use names its own variables, so that uses can nest. */
#define pick_named(a, op, b, id)                              \
	({                                                    \
		__auto_type left##id = (a);                   \
		__auto_type right##id = (b);                  \
		left##id op right##id ? left##id : right##id; \
	})
#define pick(a, op, b, id) pick_named(a, op, b, id)

#define min(a, b) pick(a, <, b, __COUNTER__)
#define max(a, b) pick(a, >, b, __COUNTER__)
#define min3(a, b, c) min(min(a, b), c)
#define max3(a, b, c) max(max(a, b), c)
#define clamp(value, low, high) min(max(value, low), high)
#define min_t(type, a, b) min((type)(a), (type)(b))
#define max_t(type, a, b) max((type)(a), (type)(b))
#define clamp_t(type, value, low, high) clamp((type)(value), (type)(low), (type)(high))

#endif
