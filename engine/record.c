// SPDX-License-Identifier: GPL-2.0
/* Writing and parsing the headers of records. */
#include <asm/byteorder.h>
#include <linux/align.h>
#include <linux/minmax.h>
#include <linux/string.h>

#include "record.h"

#define SHORTEST_CUT 64
#define RECORD_FLAGS (TBV_RECORD_FIRST | TBV_RECORD_LAST | TBV_RECORD_RETRY)

static u32 header_size(const struct tbv_record *record)
{
	return sizeof(struct tbv_wire_record) +
	       (record->flags & TBV_RECORD_FIRST ? sizeof(struct tbv_wire_message) : 0);
}

bool tbv_record_begin(const struct tbv_step *step, struct tbv_record *record, u32 wanted)
{
	u32 start = step->frame->length + header_size(record);

	if (start + min_t(u32, wanted, SHORTEST_CUT) > TBV_FRAME_SIZE)
		return false;

	record->payload = step->frame->data + start;
	record->length = min_t(u32, wanted, TBV_FRAME_SIZE - start);
	if (record->length == wanted)
		record->flags |= TBV_RECORD_LAST;
	return true;
}

void tbv_record_commit(const struct tbv_step *step, const struct tbv_record *record)
{
	struct tbv_frame *frame = step->frame;
	struct tbv_wire_record *wire = (void *)(frame->data + frame->length);
	u32 padded = ALIGN(record->length, TBV_RECORD_ALIGN);

	*wire = (struct tbv_wire_record){
		.type = record->type,
		.flags = record->flags,
		.length = cpu_to_le16(record->length),
		.dest = cpu_to_le32(record->dest | (u32)record->attempt << TBV_QPN_BITS),
		.source = cpu_to_le32(record->source | (u32)record->epoch << TBV_QPN_BITS),
		.number = cpu_to_le32(record->number),
	};
	if (record->flags & TBV_RECORD_FIRST)
		*(struct tbv_wire_message *)(wire + 1) = (struct tbv_wire_message){
			.address = cpu_to_le64(record->message.address),
			.key = cpu_to_le32(record->message.key),
			.length = cpu_to_le32(record->message.length),
			.immediate = cpu_to_le32(record->message.immediate),
			.opcode = record->message.opcode,
			.flags = record->message.flags,
		};
	if (padded != record->length)
		memset(record->payload + record->length, 0, padded - record->length);
	frame->length += header_size(record) + padded;
}

static void parse_message(struct tbv_message *message, const struct tbv_wire_message *wire)
{
	message->address = le64_to_cpu(wire->address);
	message->key = le32_to_cpu(wire->key);
	message->length = le32_to_cpu(wire->length);
	message->immediate = le32_to_cpu(wire->immediate);
	message->opcode = wire->opcode;
	message->flags = wire->flags;
}

u32 tbv_record_parse(struct tbv_record *record, u8 *bytes, u32 length)
{
	const struct tbv_wire_record *wire = (void *)bytes;
	u32 dest, source, size;

	if (length < sizeof(*wire))
		return 0;

	dest = le32_to_cpu(wire->dest);
	source = le32_to_cpu(wire->source);
	record->type = wire->type;
	record->flags = wire->flags;
	record->length = le16_to_cpu(wire->length);
	record->dest = dest & TBV_QPN_MASK;
	record->attempt = dest >> TBV_QPN_BITS;
	record->source = source & TBV_QPN_MASK;
	record->epoch = source >> TBV_QPN_BITS;
	record->number = le32_to_cpu(wire->number);

	size = header_size(record) + ALIGN(record->length, TBV_RECORD_ALIGN);
	if (size > length || record->flags & ~RECORD_FLAGS)
		return 0;

	record->payload = bytes + header_size(record);
	if (record->flags & TBV_RECORD_FIRST)
		parse_message(&record->message, (const void *)(wire + 1));
	return size;
}
