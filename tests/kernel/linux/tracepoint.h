/* SPDX-License-Identifier: GPL-2.0 */
/* Tracepoints that print through trace_line() while trace_enabled is set. */
#ifndef STANDIN_LINUX_TRACEPOINT_H
#define STANDIN_LINUX_TRACEPOINT_H

#include <asm/byteorder.h>
#include <linux/string.h>
#include <linux/types.h>

extern bool trace_enabled;

__printf(2, 3) void trace_line(const char *event, const char *format, ...);

struct trace_symbol {
	unsigned int value;
	const char *name;
};

static inline const char *trace_symbol_name(unsigned int value, const struct trace_symbol *symbol)
{
	while (symbol->name && symbol->value != value)
		symbol++;
	return symbol->name ?: "?";
}

#define TP_PROTO(...) __VA_ARGS__
#define TP_ARGS(...) __VA_ARGS__
#define TP_STRUCT__entry(...) __VA_ARGS__
#define TP_fast_assign(...) __VA_ARGS__
#define TP_printk(...) __VA_ARGS__
#define __field(type, name) type name;
#define __array(type, name, count) type name[count];
#define __print_symbolic(value, ...) \
	trace_symbol_name(value, (const struct trace_symbol[]){ __VA_ARGS__, {} })

#define DECLARE_EVENT_CLASS(class, parameters, arguments, fields, assign, print) \
	static inline void print_##class(const char *event, parameters)          \
	{                                                                        \
		struct {                                                         \
			fields                                                   \
		} entry, *__entry = &entry;                                      \
		assign;                                                          \
		trace_line(event, print);                                        \
	}                                                                        \
	struct trace_symbol

#define DEFINE_EVENT(class, event, parameters, arguments) \
	static inline void trace_##event(parameters)      \
	{                                                 \
		if (unlikely(trace_enabled))              \
			print_##class(#event, arguments); \
	}                                                 \
	struct trace_symbol

#define TRACE_EVENT(event, parameters, arguments, fields, assign, print)                    \
	DECLARE_EVENT_CLASS(event, TP_ARGS(parameters), , TP_ARGS(fields), TP_ARGS(assign), \
			    TP_ARGS(print));                                                \
	DEFINE_EVENT(event, event, TP_ARGS(parameters), TP_ARGS(arguments))

#endif
