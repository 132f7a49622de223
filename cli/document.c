// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <json_visit.h>
#include <stdio.h>
#include <string.h>

#include "document.h"
#include "fields.h"
#include "output.h"

#define MAX_BYTES (4 * 1024 * 1024)
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define SPACE " \t\r\n"

const char *read_text(const char *path)
{
	static char bytes[MAX_BYTES + 1];
	FILE *file = strcmp(path, "-") ? fopen(path, "r") : stdin;
	size_t size;

	if (!file)
		fail("%s: %s", path, strerror(errno));
	size = fread(bytes, 1, sizeof(bytes), file);
	if (ferror(file))
		fail("%s: %s", path, strerror(errno));
	if (file != stdin)
		fclose(file);

	if (size > MAX_BYTES)
		fail("%s is far larger than anything that tbverbs writes", path);
	if (memchr(bytes, 0, size))
		fail("%s is UTF-16 or binary; save it as UTF-8", path);
	bytes[size] = 0;
	if (!strncmp(bytes, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)))
		return bytes + strlen(BYTE_ORDER_MARK);
	return bytes;
}

static int line_at(const char *source, size_t offset)
{
	int line = 1;

	for (size_t i = 0; i < offset; i++)
		line += source[i] == '\n';
	return line;
}

static struct json_object *parse(const char *source, const char *path)
{
	struct json_tokener *parser = json_tokener_new();
	struct json_object *document;
	enum json_tokener_error error;
	size_t end;

	if (!parser)
		fail("out of memory");
	if (!source[strspn(source, SPACE)])
		fail("%s is empty", path);

	document = json_tokener_parse_ex(parser, source, strlen(source));
	error = json_tokener_get_error(parser);
	end = json_tokener_get_parse_end(parser);
	json_tokener_free(parser);

	if (error == json_tokener_continue)
		fail("%s is truncated: it ends at line %d, before its JSON does", path,
		     line_at(source, end));
	if (error != json_tokener_success)
		fail("%s is not JSON at line %d (%s); keep only what tbverbs printed", path,
		     line_at(source, end), json_tokener_error_desc(error));
	end += strspn(source + end, SPACE);
	if (source[end])
		fail("%s has more text after its JSON, at line %d; give each snapshot its own file",
		     path, line_at(source, end));
	return document;
}

static int check_range(struct json_object *value, UNUSED int flags,
		       UNUSED struct json_object *parent, const char *name, UNUSED size_t *index,
		       void *path)
{
	struct json_object *label;

	if (!json_object_is_type(value, json_type_int) ||
	    (json_object_get_int64(value) >= 0 &&
	     json_object_get_int64(value) <= DOCUMENT_MAX_NUMBER))
		return JSON_C_VISIT_RETURN_CONTINUE;

	label = json_object_new_string(name ?: "a list");
	make_printable(label);
	fail("%s: the number in \"%s\" is negative or too large", (const char *)path,
	     json_object_get_string(label));
}

struct json_object *document_read(const char *path, const char *format, int version,
				  const char *command)
{
	struct json_object *document = parse(read_text(path), path);

	make_printable(document);
	if (!text_is(document, "format", format))
		fail("%s is JSON, but not from `%s`: its \"format\" is not \"%s\"", path, command,
		     format);
	document_need(document, "version", json_type_int, path, "the file");
	if (number(document, "version") != version)
		fail("%s has format version %lld, and this tbverbs reads version %d", path,
		     number(document, "version"), version);
	json_c_visit(document, 0, check_range, (void *)path);
	return document;
}

void document_need(struct json_object *record, const char *name, enum json_type type,
		   const char *path, const char *owner)
{
	static const char *const kinds[] = {
		[json_type_boolean] = "true or false", [json_type_int] = "a whole number",
		[json_type_string] = "text",	       [json_type_array] = "a list",
		[json_type_object] = "an object",
	};

	if (!member(record, name))
		fail("%s: %s has no \"%s\"", path, owner, name);
	if (!json_object_is_type(member(record, name), type))
		fail("%s: \"%s\" of %s is not %s", path, name, owner, kinds[type]);
}
