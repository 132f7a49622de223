/* SPDX-License-Identifier: GPL-2.0 */
/* For one thread. Lockdep checks the engine's assertions, on the lab's debug kernel. */
#ifndef STANDIN_LINUX_SPINLOCK_H
#define STANDIN_LINUX_SPINLOCK_H

typedef struct spinlock {
} spinlock_t;

#define spin_lock_init(lock) ((void)(lock))
#define spin_lock_bh(lock) ((void)(lock))
#define spin_unlock_bh(lock) ((void)(lock))
#define spin_lock_irq(lock) ((void)(lock))
#define spin_unlock_irq(lock) ((void)(lock))
#define lockdep_assert_held(lock) ((void)0)

#endif
