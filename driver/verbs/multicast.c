// SPDX-License-Identifier: GPL-2.0
/* This host's members of multicast groups. Every host gets every group's messages. */
#include <linux/rculist.h>

#include "caps.h"
#include "multicast.h"
#include "ops.h"
#include "stats.h"

struct tbv_membership {
	struct list_head node;
	union ib_gid group;
	struct tbv_verbs_qp *qp;
	struct rcu_head rcu;
};

/* Guards changes to the next two, and keeps the members' QPs alive. Comes before their locks. */
static DEFINE_SPINLOCK(members_lock);
static LIST_HEAD(members);
static unsigned int member_count;

static bool in_group(const struct tbv_membership *member, const void *group)
{
	return !memcmp(&member->group, group, sizeof(member->group));
}

bool tbv_multicast_has_members(const u8 *group)
{
	struct tbv_membership *member;

	guard(rcu)();
	list_for_each_entry_rcu(member, &members, node)
		if (in_group(member, group))
			return true;
	return false;
}

void tbv_multicast_deliver(const struct tbv_ud_arrival *arrival)
{
	struct tbv_membership *member;
	bool wanted = false;

	spin_lock_bh(&members_lock);
	list_for_each_entry(member, &members, node) {
		if (!in_group(member, arrival->header.dest_gid))
			continue;
		tbv_ud_deliver(member->qp, arrival);
		wanted = true;
	}
	spin_unlock_bh(&members_lock);

	if (!wanted)
		tbv_device_count(ud_no_qp);
}

static int join(struct tbv_membership *joiner)
{
	struct tbv_membership *member;

	lockdep_assert_held(&members_lock);
	list_for_each_entry(member, &members, node)
		if (member->qp == joiner->qp && in_group(member, &joiner->group))
			return -EEXIST;
	if (member_count == TBV_MAX_MEMBERSHIPS)
		return -ENOMEM;

	list_add_tail_rcu(&joiner->node, &members);
	member_count++;
	return 0;
}

/* With no group, leaves them all. False if the QP was in none. */
static bool leave(struct tbv_verbs_qp *qp, const union ib_gid *group)
{
	struct tbv_membership *member, *next;
	bool left = false;

	spin_lock_bh(&members_lock);
	list_for_each_entry_safe(member, next, &members, node) {
		if (member->qp != qp || (group && !in_group(member, group)))
			continue;
		list_del_rcu(&member->node);
		kfree_rcu(member, rcu);
		member_count--;
		left = true;
	}
	spin_unlock_bh(&members_lock);
	return left;
}

void tbv_multicast_leave_all(struct tbv_verbs_qp *qp)
{
	leave(qp, NULL);
}

static int tbv_attach_mcast(struct ib_qp *ibqp, union ib_gid *group, u16 lid)
{
	struct tbv_membership *member = kzalloc(sizeof(*member), GFP_KERNEL_ACCOUNT);
	int err;

	if (!member)
		return -ENOMEM;

	member->group = *group;
	member->qp = to_verbs_qp(ibqp);
	spin_lock_bh(&members_lock);
	err = join(member);
	spin_unlock_bh(&members_lock);
	if (err)
		kfree(member);
	return err == -EEXIST ? 0 : err;
}

static int tbv_detach_mcast(struct ib_qp *ibqp, union ib_gid *group, u16 lid)
{
	return leave(to_verbs_qp(ibqp), group) ? 0 : -EINVAL;
}

const struct ib_device_ops tbv_multicast_ops = {
	.attach_mcast = tbv_attach_mcast,
	.detach_mcast = tbv_detach_mcast,
};
