// SPDX-License-Identifier: GPL-2.0
/* The fields as text: a heading, then a `name: value` line for each. */
#include <linux/debugfs.h>
#include <linux/seq_file.h>
#include <linux/slab.h>

#include "report.h"

struct text_writer {
	struct tbv_writer writer;
	struct seq_file *file;
};

static struct dentry *folder;

static struct seq_file *file_of(struct tbv_writer *writer)
{
	return container_of(writer, struct text_writer, writer)->file;
}

static void write_number(struct tbv_writer *writer, const char *name, u64 value)
{
	seq_printf(file_of(writer), "%s: %llu\n", name, value);
}

static void write_text(struct tbv_writer *writer, const char *name, const char *value)
{
	seq_printf(file_of(writer), "%s: %s\n", name, value);
}

static void begin(struct tbv_writer *writer, const char *kind, const char *name)
{
	seq_printf(file_of(writer), "\n%s %s\n", kind, name);
}

static void begin_rail(struct tbv_writer *writer, unsigned int index)
{
	seq_printf(file_of(writer), "rail %u\n", index);
}

static struct text_writer text_writer(struct seq_file *file)
{
	return (struct text_writer){ { write_number, write_text, begin, begin_rail }, file };
}

static int peers_show(struct seq_file *file, void *unused)
{
	struct text_writer text = text_writer(file);
	struct tbv_peer *peer;
	int err;

	seq_puts(file, "device\n");
	tbv_describe_device(&text.writer);
	tbv_for_each_peer(peer) {
		err = tbv_describe_peer(&text.writer, peer);
		if (err)
			return err;
	}
	return 0;
}
DEFINE_SHOW_ATTRIBUTE(peers);

static int show_cable(const struct tbv_cable_status *cable, void *writer)
{
	tbv_describe_cable(writer, cable);
	return 0;
}

static int cables_show(struct seq_file *file, void *unused)
{
	struct text_writer text = text_writer(file);

	return tbv_cables_visit(show_cable, &text.writer);
}
DEFINE_SHOW_ATTRIBUTE(cables);

static int map_show(struct seq_file *file, void *unused)
{
	struct tbv_map_entry *host __free(kfree) = kmalloc(sizeof(*host), GFP_KERNEL);
	struct text_writer text = text_writer(file);

	if (!host)
		return -ENOMEM;
	for (unsigned int i = 0; i < TBV_MAP_ENTRIES; i++) {
		if (!tbv_peers_read_map(i, host))
			continue;
		tbv_describe_host(&text.writer, host);
		for (unsigned int link = 0; link < host->advert.link_count; link++)
			tbv_describe_link(&text.writer, &host->advert, &host->advert.links[link]);
	}
	return 0;
}
DEFINE_SHOW_ATTRIBUTE(map);

static int macs_show(struct seq_file *file, void *unused)
{
	struct text_writer text = text_writer(file);
	struct tbv_apple_status apple;

	for (unsigned int i = 0; tbv_apple_read_status(i, &apple); i++)
		tbv_describe_apple(&text.writer, &apple);
	return 0;
}
DEFINE_SHOW_ATTRIBUTE(macs);

void tbv_debugfs_init(void)
{
	folder = debugfs_create_dir(KBUILD_MODNAME, NULL);
	debugfs_create_file("peers", 0444, folder, NULL, &peers_fops);
	debugfs_create_file("cables", 0444, folder, NULL, &cables_fops);
	debugfs_create_file("map", 0444, folder, NULL, &map_fops);
	debugfs_create_file("macs", 0444, folder, NULL, &macs_fops);
}

void tbv_debugfs_exit(void)
{
	debugfs_remove(folder);
}
