// SPDX-License-Identifier: GPL-2.0
/* Makes a lab guest look like a Mac to the far end of its cable. */
#include <linux/module.h>
#include <linux/slab.h>

#include "identity.h"

#define APPLE_VENDOR 0x0a27
#define RDMA_PROTOCOL 0xfa57

static bool named_key;
module_param(named_key, bool, 0444);
MODULE_PARM_DESC(named_key, "Use the key \"rdma\", and not the one that ends in AD");

static char *vendor = "Apple Inc.";
module_param(vendor, charp, 0444);
MODULE_PARM_DESC(vendor, "The vendor's text");

static unsigned long root_address;
module_param(root_address, ulong, 0400);
MODULE_PARM_DESC(root_address, "Of xdomain_property_dir, since no call changes a host's vendor");

static struct tb_property_dir *offer;
static DEFINE_MUTEX(partner_lock);
static struct tb_xdomain *partner;

static const char *our_key(void)
{
	return named_key ? "rdma" : "\377\377\377\377\377\377AD";
}

static bool says(struct tb_property_dir *directory, const char *key, u32 value)
{
	struct tb_property *entry = tb_property_find(directory, key, TB_PROPERTY_TYPE_VALUE);

	return entry && entry->value.immediate == value;
}

static bool offers_rdma(struct tb_xdomain *xd)
{
	struct tb_property *service;

	guard(mutex)(&xd->lock);
	service = tb_property_find(xd->remote_properties, our_key(), TB_PROPERTY_TYPE_DIRECTORY);
	return service && says(service->value.dir, "prtcid", RDMA_PROTOCOL) &&
	       says(service->value.dir, "prtcvers", 1) && says(service->value.dir, "prtcrevs", 0) &&
	       says(service->value.dir, "\377\377\377\377\377\377CA", 1);
}

struct tb_xdomain *mac_get_partner(void)
{
	guard(mutex)(&partner_lock);
	return partner && offers_rdma(partner) ? tb_xdomain_get(partner) : NULL;
}

static int remember_partner(struct tb_service *service)
{
	guard(mutex)(&partner_lock);
	partner = tb_service_parent(service);
	return 0;
}

static int probe_with_id(struct tb_service *service, const struct tb_service_id *id)
{
	return remember_partner(service);
}

static void forget_partner(struct tb_service *service)
{
	guard(mutex)(&partner_lock);
	partner = NULL;
}

static const struct tb_service_id rdma_ids[] = {
	{ .match_flags = TBSVC_MATCH_PROTOCOL_ID, .protocol_id = RDMA_PROTOCOL },
	{},
};

static struct tb_service_driver rdma_driver = {
	.driver = { .owner = THIS_MODULE, .name = KBUILD_MODNAME },
	/* Newer kernels pass no ID. */
	.probe = __builtin_choose_expr(__same_type(rdma_driver.probe, &probe_with_id),
				       probe_with_id, remember_partner),
	.remove = forget_partner,
	.id_table = rdma_ids,
};

/* Swaps the text itself, since removing a property can leak it. */
static int become_apple(struct tb_property_dir *root)
{
	struct tb_property *name = tb_property_find(root, "vendorid", TB_PROPERTY_TYPE_TEXT);
	size_t size = round_up(strlen(vendor) + 1, sizeof(u32));
	char *text = kzalloc(size, GFP_KERNEL);

	if (!text)
		return -ENOMEM;
	strscpy(text, vendor, size);
	swap(name->value.text, text);
	name->length = size / sizeof(u32);
	kfree(text);
	tb_property_find(root, "vendorid", TB_PROPERTY_TYPE_VALUE)->value.immediate = APPLE_VENDOR;
	return 0;
}

/* Registering a directory also tells the far end to read the vendor again. */
static int offer_rdma(void)
{
	uuid_t uuid;
	int err;

	uuid_gen(&uuid);
	offer = tb_property_create_dir(&uuid);
	if (!offer)
		return -ENOMEM;
	err = tb_property_add_immediate(offer, "prtcid", RDMA_PROTOCOL);
	err = err ?: tb_property_add_immediate(offer, "prtcvers", 1);
	err = err ?: tb_property_add_immediate(offer, "prtcrevs", 0);
	err = err ?: tb_property_add_immediate(offer, "prtcstns", 0);
	err = err ?: tb_property_add_immediate(offer, "\377\377\377\377\377\377CA", 1);
	err = err ?: tb_register_property_dir(our_key(), offer);
	if (err)
		tb_property_free_dir(offer);
	return err;
}

static void withdraw_rdma(void)
{
	tb_unregister_property_dir(our_key(), offer);
	tb_property_free_dir(offer);
}

static int __init stand_in_init(void)
{
	int err;

	if (!root_address)
		return -EINVAL;
	err = become_apple(*(struct tb_property_dir **)root_address) ?: offer_rdma();
	if (err)
		return err;
	err = tb_register_service_driver(&rdma_driver);
	if (err)
		goto withdraw;
	err = misc_register(&mac_device);
	if (!err)
		return 0;

	tb_unregister_service_driver(&rdma_driver);
withdraw:
	withdraw_rdma();
	return err;
}
module_init(stand_in_init);

static void __exit stand_in_exit(void)
{
	misc_deregister(&mac_device);
	tb_unregister_service_driver(&rdma_driver);
	withdraw_rdma();
}
module_exit(stand_in_exit);

MODULE_DESCRIPTION("A stand-in for a Mac's RDMA over Thunderbolt, for the lab");
MODULE_LICENSE("GPL");
