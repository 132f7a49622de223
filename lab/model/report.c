// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <inttypes.h>

#include "cable.h"
#include "report.h"

struct json {
	FILE *out;
	bool has_item; /* the next one needs a comma */
};

/* An item of an array has no key. */
static void put_key(struct json *json, const char *key)
{
	if (json->has_item)
		fputs(", ", json->out);
	if (key)
		fprintf(json->out, "\"%s\": ", key);
	json->has_item = true;
}

static void begin(struct json *json, const char *key, char bracket)
{
	put_key(json, key);
	fputc(bracket, json->out);
	json->has_item = false;
}

static void finish(struct json *json, char bracket)
{
	fputc(bracket, json->out);
	json->has_item = true;
}

static void put_number(struct json *json, const char *key, uint64_t value)
{
	put_key(json, key);
	fprintf(json->out, "%" PRIu64, value);
}

static void put_bool(struct json *json, const char *key, bool value)
{
	put_key(json, key);
	fputs(value ? "true" : "false", json->out);
}

static void put_string(struct json *json, const char *key, const char *text)
{
	put_key(json, key);
	fputc('"', json->out);
	for (const uint8_t *next = (const uint8_t *)text; *next; next++) {
		if (isprint(*next) && *next != '"' && *next != '\\')
			fputc(*next, json->out);
		else
			fprintf(json->out, "\\u%04x", *next);
	}
	fputc('"', json->out);
}

static void put_direction(struct json *json, const struct cable_end *from)
{
	const struct traffic_counts *counts = &from->traffic_counts;
	char key[2 * HOST_NAME_SIZE + 2];

	snprintf(key, sizeof(key), "%s->%s", from->controller->host, from->peer->controller->host);
	begin(json, key, '{');
	put_number(json, "sent", counts->sent);
	put_number(json, "delivered", counts->delivered);
	put_number(json, "dropped", counts->dropped);
	put_number(json, "no_path", counts->no_path);
	put_number(json, "no_buffer", counts->no_buffer);
	put_number(json, "lost_at_unplug", counts->lost_at_unplug);
	put_number(json, "sent_bytes", counts->sent_bytes);
	put_number(json, "delivered_bytes", counts->delivered_bytes);
	put_number(json, "corrupted", counts->corrupted);
	put_number(json, "truncated", counts->truncated);
	put_number(json, "bad_mark", counts->bad_mark);
	put_number(json, "bad_dma", counts->bad_dma);
	put_number(json, "stalls", counts->stalls);
	finish(json, '}');
}

static uint64_t sum_data_rings(const struct nhi *nhi, const struct ring *rings,
			       const uint64_t *counts)
{
	uint64_t sum = 0;

	for (unsigned int ring = CONTROL_RING + 1; ring < nhi->ring_count; ring++)
		sum += counts[rings[ring].status_bit];
	return sum;
}

static uint64_t sum_control_rings(const struct nhi *nhi, const uint64_t *counts)
{
	return counts[nhi->tx[CONTROL_RING].status_bit] + counts[nhi->rx[CONTROL_RING].status_bit];
}

static void put_interrupts(struct json *json, const struct nhi *nhi)
{
	const struct irq_counts *counts = &nhi->counts.interrupts;

	begin(json, "interrupts", '{');
	put_number(json, "rx_raised", sum_data_rings(nhi, nhi->rx, counts->raised));
	put_number(json, "rx_lost", sum_data_rings(nhi, nhi->rx, counts->lost));
	put_number(json, "tx_raised", sum_data_rings(nhi, nhi->tx, counts->raised));
	put_number(json, "tx_lost", sum_data_rings(nhi, nhi->tx, counts->lost));
	put_number(json, "control_raised", sum_control_rings(nhi, counts->raised));
	put_number(json, "control_lost", sum_control_rings(nhi, counts->lost));
	finish(json, '}');
}

static void put_control(struct json *json, const struct controller *controller)
{
	const struct control_counts *counts = &controller->control_counts;
	const struct nhi *nhi = &controller->nhi;

	begin(json, "control", '{');
	put_number(json, "sent", nhi->counts.frames[nhi->tx[CONTROL_RING].status_bit]);
	put_number(json, "received", nhi->counts.frames[nhi->rx[CONTROL_RING].status_bit]);
	put_number(json, "xdomain_sent", counts->xdomain_sent);
	put_number(json, "dropped", counts->dropped);
	put_number(json, "repeated", counts->repeated);
	put_number(json, "undelivered", counts->undelivered);
	put_number(json, "paths_refused", counts->paths_refused);
	finish(json, '}');
}

static void put_hellos(struct json *json, const struct replay *replay)
{
	begin(json, "hellos", '{');
	put_number(json, "recorded", replay->count);
	put_number(json, "replayed", replay->replayed);
	finish(json, '}');
}

static void put_settings(struct json *json, const struct cable_end *end)
{
	const struct faults *faults = &end->faults;
	const struct controller_faults *shared = faults->controller;

	begin(json, "settings", '{');
	put_number(json, "drop", faults->drop.one_in);
	put_number(json, "corrupt", faults->corrupt.one_in);
	put_number(json, "lose_irq", shared->lose_irq.one_in);
	put_number(json, "lose_control_irq", shared->lose_control_irq.one_in);
	put_number(json, "truncate", faults->truncate.one_in);
	put_number(json, "truncate_to", faults->truncate_to);
	put_number(json, "drop_control", faults->drop_control.one_in);
	put_number(json, "repeat_control", faults->repeat_control.one_in);
	put_number(json, "seed", faults->seed);
	put_number(json, "rate", faults->rate);
	put_number(json, "drop_frame", faults->drop_frame);
	put_number(json, "min_length", faults->min_length);
	put_number(json, "max_length", faults->max_length);
	put_bool(json, "refuse_path", shared->refuse_path);
	put_bool(json, "hang_on_restart", shared->hang_on_restart);
	put_bool(json, "hang_on_teardown", shared->hang_on_teardown);
	put_bool(json, "reset_on_teardown", shared->reset_on_teardown);
	put_number(json, "drain_ms", shared->drain_ms);
	put_bool(json, "record_hellos", end->replay.recording);
	put_bool(json, "replay_hellos", end->replay.playing);
	begin(json, "stall_tx", '[');
	for (unsigned int ring = 0; ring < NHI_MAX_RINGS; ring++)
		if (shared->stalled_rings & BIT(ring))
			put_number(json, NULL, ring);
	finish(json, ']');
	finish(json, '}');
}

static void put_rings(struct json *json, const char *key, const struct nhi *nhi,
		      const struct ring *rings)
{
	begin(json, key, '[');
	for (unsigned int number = 0; number < nhi->ring_count; number++) {
		const struct ring *ring = &rings[number];
		bool enabled = ring->options & RING_ENABLE;

		begin(json, NULL, '{');
		put_number(json, "ring", number);
		put_bool(json, "enabled", enabled);
		put_bool(json, "e2e", ring->options & RING_E2E);
		put_number(json, "throttle_ns",
			   enabled ? irq_throttle_ns(&nhi->irq, ring->status_bit) : 0);
		put_number(json, "frames", nhi->counts.frames[ring->status_bit]);
		put_number(json, "starts", nhi->counts.starts[ring->status_bit]);
		put_number(json, "posted", ring_posted(ring));
		put_bool(json, "hung",
			 ring->halted || (rings == nhi->tx && nhi_tx_stuck(nhi, number)));
		put_bool(json, "stalled", ring->stalled);
		finish(json, '}');
	}
	finish(json, ']');
}

static void put_controller(struct json *json, const struct cable_end *end)
{
	const struct controller *controller = end->controller;
	const struct nhi *nhi = &controller->nhi;

	begin(json, controller->host, '{');
	put_bool(json, "connected", controller->vfio.connection.fd >= 0);
	put_number(json, "resets", controller->resets);
	put_number(json, "lane_adapter", end->adapter);
	put_string(json, "power", pci_suspended(&controller->pci) ? "D3hot" : "D0");
	put_number(json, "suspends", controller->pci.suspends);
	put_number(json, "wake_requests", controller->pci.wake_requests);
	put_number(json, "dma_mappings", controller->dma.mapping_count);
	put_number(json, "dma_faults", controller->dma.faults);
	put_number(json, "dma_fault_address", controller->dma.fault_address);
	put_number(json, "register_reads", nhi->counts.register_reads);
	put_number(json, "register_writes", nhi->counts.register_writes);
	put_interrupts(json, nhi);
	put_control(json, controller);
	put_hellos(json, &end->replay);
	put_settings(json, end);
	put_rings(json, "tx_rings", nhi, nhi->tx);
	put_rings(json, "rx_rings", nhi, nhi->rx);
	finish(json, '}');
}

void report_cable(FILE *out, const struct cable *cable)
{
	struct json json = { .out = out };

	begin(&json, NULL, '{');
	put_string(&json, "cable", cable->name);
	put_bool(&json, "plugged", cable->plugged);
	put_bool(&json, "link_up", cable->link.up);
	put_string(&json, "speed", cable_speed_name(cable->link.speed));
	put_string(&json, "next_speed", cable_speed_name(cable->next_speed));
	begin(&json, "directions", '{');
	for (unsigned int end = 0; end < CABLE_ENDS; end++)
		put_direction(&json, &cable->ends[end]);
	finish(&json, '}');
	begin(&json, "controllers", '{');
	for (unsigned int end = 0; end < CABLE_ENDS; end++)
		put_controller(&json, &cable->ends[end]);
	finish(&json, '}');
	finish(&json, '}');
}

void report_text(FILE *out, const char *key, const char *text)
{
	struct json json = { .out = out };

	begin(&json, NULL, '{');
	put_string(&json, key, text);
	finish(&json, '}');
}
