// SPDX-License-Identifier: GPL-2.0
/* Advertises what hellas-ai/thunderbolt-ibverbs does, and does nothing else. */
#include <linux/module.h>
#include <linux/thunderbolt.h>

#define KEY "tbverbs"

static const uuid_t uuid =
	UUID_INIT(0x7c2c8f1e, 0x5b4d, 0x4a01, 0x9f, 0x3a, 0x2b, 0x8e, 0x6d, 0x4c, 0x1a, 0x07);

static struct tb_property_dir *directory;

static char *profile = "auto";
module_param(profile, charp, 0444);
MODULE_PARM_DESC(profile, "One of its parameters, which does nothing here");

static int __init advertise(void)
{
	int err;

	directory = tb_property_create_dir(&uuid);
	if (!directory)
		return -ENOMEM;
	err = tb_property_add_immediate(directory, "prtcid", 1)		  ?:
		      tb_property_add_immediate(directory, "prtcvers", 1) ?:
		      tb_property_add_immediate(directory, "prtcrevs", 0) ?:
		      tb_property_add_immediate(directory, "prtcstns", 0) ?:
		      tb_register_property_dir(KEY, directory);
	if (err)
		tb_property_free_dir(directory);
	return err;
}
module_init(advertise);

static void __exit withdraw(void)
{
	tb_unregister_property_dir(KEY, directory);
	tb_property_free_dir(directory);
}
module_exit(withdraw);

MODULE_DESCRIPTION("A stand-in for the other driver called thunderbolt_ibverbs");
MODULE_LICENSE("GPL");
MODULE_VERSION("0.3.4");
