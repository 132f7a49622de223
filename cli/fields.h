/* SPDX-License-Identifier: GPL-2.0 */
/* JSON objects as records. What is absent or of another type reads as 0, "" or empty. */
#ifndef TBVERBS_FIELDS_H
#define TBVERBS_FIELDS_H

#include <json.h>
#include <stdarg.h>
#include <stdbool.h>

#include "output.h"

struct json_object *member(struct json_object *record, const char *name);
long long number(struct json_object *record, const char *name);
const char *text(struct json_object *record, const char *name);
bool text_is(struct json_object *record, const char *name, const char *value);

size_t length(struct json_object *list);
struct json_object *item(struct json_object *list, size_t index);

/* The first record in the list whose field has this text, or NULL. */
struct json_object *find(struct json_object *list, const char *name, const char *value);

/* These exit rather than pass DOCUMENT_MAX_NUMBER, which only an edited file can cause. */
long long checked_sum(long long one, long long other);
long long sum_of(struct json_object *list, const char *name);

/* These exit when memory runs out. A record or list takes over what is put into it. */
struct json_object *new_record(void);
struct json_object *new_list(void);
struct json_object *put(struct json_object *record, const char *name, struct json_object *value);
void put_number(struct json_object *record, const char *name, long long value);
void put_flag(struct json_object *record, const char *name, bool value);
void put_text(struct json_object *record, const char *name, const char *value);
void put_format(struct json_object *record, const char *name, const char *format, ...) PRINTF(3, 4);
void put_vformat(struct json_object *record, const char *name, const char *format,
		 va_list arguments) PRINTF(3, 0);
struct json_object *append(struct json_object *list, struct json_object *value);
void append_text(struct json_object *list, const char *value);
void append_format(struct json_object *list, const char *format, ...) PRINTF(2, 3);

/* That field of each record. */
struct json_object *texts_of(struct json_object *list, const char *name);

/* From one text to a list of them, and back. The caller frees the result. */
struct json_object *split_at_commas(const char *words);
char *joined(struct json_object *list, const char *separator);

/* Shares a field of one record with another. */
void share(struct json_object *to, struct json_object *from, const char *name);

/* Replaces all but printable ASCII in every text, so that none can drive a terminal. */
void make_printable(struct json_object *tree);

#endif
