/* SPDX-License-Identifier: GPL-2.0 */
/* Reads back a file that this program wrote. Each call exits on a fault and names it. */
#ifndef TBVERBS_DOCUMENT_H
#define TBVERBS_DOCUMENT_H

#include <json.h>
#include <limits.h>

/* Every number in a document is small enough for a sum of this many. */
#define DOCUMENT_MAX_TERMS 32
#define DOCUMENT_MAX_NUMBER (LLONG_MAX / DOCUMENT_MAX_TERMS)

/* Any file of text, less its byte-order mark. The text lasts until the next call. */
const char *read_text(const char *path);

/* The path "-" is standard input. The command is the one that writes this format. */
struct json_object *document_read(const char *path, const char *format, int version,
				  const char *command);

void document_need(struct json_object *record, const char *name, enum json_type type,
		   const char *path, const char *owner);

#endif
