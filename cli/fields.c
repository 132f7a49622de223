// SPDX-License-Identifier: GPL-2.0
#include <json_visit.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "document.h"
#include "fields.h"
#include "output.h"

struct json_object *member(struct json_object *record, const char *name)
{
	return json_object_object_get(record, name);
}

long long number(struct json_object *record, const char *name)
{
	struct json_object *value = member(record, name);

	if (!json_object_is_type(value, json_type_int) &&
	    !json_object_is_type(value, json_type_boolean))
		return 0;
	return json_object_get_int64(value);
}

const char *text(struct json_object *record, const char *name)
{
	struct json_object *value = member(record, name);

	return json_object_is_type(value, json_type_string) ? json_object_get_string(value) : "";
}

bool text_is(struct json_object *record, const char *name, const char *value)
{
	return !strcmp(text(record, name), value);
}

size_t length(struct json_object *list)
{
	return json_object_is_type(list, json_type_array) ? json_object_array_length(list) : 0;
}

struct json_object *item(struct json_object *list, size_t index)
{
	return index < length(list) ? json_object_array_get_idx(list, index) : NULL;
}

struct json_object *find(struct json_object *list, const char *name, const char *value)
{
	for (size_t i = 0; i < length(list); i++)
		if (text_is(item(list, i), name, value))
			return item(list, i);
	return NULL;
}

long long checked_sum(long long one, long long other)
{
	if (other > DOCUMENT_MAX_NUMBER - one)
		fail("the numbers add up to more than any host can have counted");
	return one + other;
}

long long sum_of(struct json_object *list, const char *name)
{
	long long sum = 0;

	for (size_t i = 0; i < length(list); i++)
		sum = checked_sum(sum, number(item(list, i), name));
	return sum;
}

static struct json_object *allocated(struct json_object *object)
{
	if (!object)
		fail("out of memory");
	return object;
}

struct json_object *new_record(void)
{
	return allocated(json_object_new_object());
}

struct json_object *new_list(void)
{
	return allocated(json_object_new_array());
}

struct json_object *put(struct json_object *record, const char *name, struct json_object *value)
{
	if (json_object_object_add(record, name, allocated(value)))
		fail("out of memory");
	return value;
}

void put_number(struct json_object *record, const char *name, long long value)
{
	put(record, name, json_object_new_int64(value));
}

void put_flag(struct json_object *record, const char *name, bool value)
{
	put(record, name, json_object_new_boolean(value));
}

void put_text(struct json_object *record, const char *name, const char *value)
{
	put(record, name, json_object_new_string(value));
}

static PRINTF(1, 0) struct json_object *formatted(const char *format, va_list arguments)
{
	struct json_object *value;
	char *words;

	if (vasprintf(&words, format, arguments) < 0)
		fail("out of memory");
	value = json_object_new_string(words);
	free(words);
	return value;
}

void put_vformat(struct json_object *record, const char *name, const char *format,
		 va_list arguments)
{
	put(record, name, formatted(format, arguments));
}

void put_format(struct json_object *record, const char *name, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	put_vformat(record, name, format, arguments);
	va_end(arguments);
}

struct json_object *append(struct json_object *list, struct json_object *value)
{
	if (json_object_array_add(list, allocated(value)))
		fail("out of memory");
	return value;
}

void append_text(struct json_object *list, const char *value)
{
	append(list, json_object_new_string(value));
}

void append_format(struct json_object *list, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	append(list, formatted(format, arguments));
	va_end(arguments);
}

struct json_object *texts_of(struct json_object *list, const char *name)
{
	struct json_object *texts = new_list();

	for (size_t i = 0; i < length(list); i++)
		append_text(texts, text(item(list, i), name));
	return texts;
}

struct json_object *split_at_commas(const char *words)
{
	struct json_object *list = new_list();

	while (*words) {
		int size = (int)strcspn(words, ",");

		append(list, json_object_new_string_len(words, size));
		words += size + (words[size] == ',');
	}
	return list;
}

char *joined(struct json_object *list, const char *separator)
{
	char *words = NULL;
	size_t size = 0;
	FILE *stream = open_memstream(&words, &size);

	for (size_t i = 0; stream && i < length(list); i++)
		fprintf(stream, "%s%s", i ? separator : "", json_object_get_string(item(list, i)));
	if (!stream || fclose(stream))
		fail("out of memory");
	return words;
}

void share(struct json_object *to, struct json_object *from, const char *name)
{
	if (member(from, name))
		put(to, name, json_object_get(member(from, name)));
}

static int scrub(struct json_object *value, UNUSED int flags, UNUSED struct json_object *parent,
		 UNUSED const char *name, UNUSED size_t *index, UNUSED void *data)
{
	char *copy;

	if (!json_object_is_type(value, json_type_string))
		return JSON_C_VISIT_RETURN_CONTINUE;

	copy = strdup(json_object_get_string(value));
	if (!copy)
		fail("out of memory");
	for (char *at = copy; *at; at++)
		if (*at < ' ' || *at > '~')
			*at = '?';
	json_object_set_string(value, copy);
	free(copy);
	return JSON_C_VISIT_RETURN_CONTINUE;
}

void make_printable(struct json_object *tree)
{
	json_c_visit(tree, 0, scrub, NULL);
}
