# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=sh
# After an install: loads the module through udev's rule, if this system runs and has a controller.
if [ -S /run/udev/control ]; then
	udevadm control --reload || true
	udevadm trigger --subsystem-match=thunderbolt --settle || true
fi
