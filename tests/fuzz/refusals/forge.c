// SPDX-License-Identifier: GPL-2.0
#include <stdarg.h>
#include <stdio.h>

#include "engine/rdma/connection.h"
#include "forge.h"

enum tbv_syndrome syndrome;

static bool opened;

static void note_syndrome(const struct tbv_frame *frame)
{
	struct tbv_record record;

	if (tbv_wire_type(tbv_frame_header(frame)) != TBV_FRAME_DATA)
		return;
	for (u32 at = sizeof(struct tbv_wire_frame); at < frame->length;) {
		at += tbv_record_parse(&record, frame->data + at, frame->length - at);
		if (record.type == TBV_RECORD_ACK)
			syndrome = ((struct tbv_wire_ack *)record.payload)->syndrome;
	}
}

void begin(const char *format, ...)
{
	va_list arguments;

	if (opened)
		host_close();
	opened = true;
	va_start(arguments, format);
	vprintf(format, arguments);
	va_end(arguments);
	putchar('\n');
	fflush(stdout);

	host_open();
	host_tap = note_syndrome;
	syndrome = TBV_ACK;
	for (enum program_name name = 0; name < RC_ELSEWHERE; name++)
		program_post_recv(&programs[name], LONG);
}

struct tbv_record request(enum program_name name, enum tbv_opcode opcode, enum area_name area,
			  u32 length)
{
	bool reliable = qp_of(&programs[name])->reliable;
	struct tbv_record record = {
		.type = reliable ? TBV_RECORD_RC : TBV_RECORD_UC,
		.flags = WHOLE,
		.dest = QPN(name),
		.source = REMOTE_QPN(name),
		.number = FIRST_NUMBER + (reliable ? 0 : TBV_UC_MESSAGE_COST + length),
		.length = tbv_op_has_data(opcode) ? length : 0,
		.message.address = area_address(area),
		.message.key = area_key(area),
		.message.immediate = area_key(area),
		.message.length = length,
		.message.opcode = opcode,
		.message.flags = TBV_MESSAGE_FLUSH_GLOBAL,
	};

	if (tbv_op_is_atomic(opcode)) {
		record.length = sizeof(struct tbv_wire_atomic);
		record.message.length = sizeof(u64);
	}
	return record;
}

u32 forge(u8 bytes[TBV_FRAME_SIZE], const struct tbv_record *record)
{
	struct tbv_frame frame = { .data = bytes, .length = sizeof(struct tbv_wire_frame) };
	struct tbv_frame_ctx step = { .frame = &frame, .frame_size = TBV_FRAME_SIZE };
	struct tbv_record placed = *record;

	memset(bytes, 0, TBV_FRAME_SIZE);
	*tbv_frame_header(&frame) = host_next_header();
	check(tbv_record_begin(&step, &placed, record->length));
	placed.flags = record->flags;
	if (record->payload)
		memcpy(placed.payload, record->payload, record->length);
	tbv_record_commit(&step, &placed);
	return frame.length;
}

void deliver(const struct tbv_record *record)
{
	u8 frame[TBV_FRAME_SIZE] __aligned(8);

	station_receive(&near, 0, frame, forge(frame, record), 0);
	host_run();
}

void check_unharmed(enum program_name name)
{
	struct tbv_record good = request(name, TBV_OP_WRITE_IMM, AREA_OPEN, SHORT);

	check(!bytes_touched && !programs[name].events && !programs[name].recvs_done);
	good.attempt = 1;
	deliver(&good);
	check(bytes_touched == SHORT && programs[name].recvs_done == 1);
	check(programs[name].recv_status == TBV_SUCCESS);
}
