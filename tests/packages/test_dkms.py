# SPDX-License-Identifier: GPL-2.0
"""Installs for real, with DKMS compiling the module, on a system that is not booted."""

import fnmatch

import pytest

from tbvlab import root

KERNEL = "$(ls /usr/lib/modules)"
WAYS = {
    "deb": (
        "dpkg --install deb/*.deb",
        "dpkg --purge thunderbolt-ibverbs-dkms thunderbolt-ibverbs-tools",
    ),
    "git": (
        f"git clone file:///mnt/source /tmp/clone; make -C /tmp/clone install KERNEL={KERNEL}",
        "make -C source uninstall",
    ),
}
# What the package manager, DKMS and depmod keep for themselves.
SHARED_FILES = (
    *("var/lib/dpkg/*-old", "var/lib/dpkg/status", "var/lib/dpkg/lock*", "var/log/dpkg.log"),
    *("var/lib/dpkg/triggers/*", "var/lib/dkms/mok.*", "usr/lib/modules/*/modules.*"),
    *("etc/nsswitch.conf", "etc/ld.so.cache", "var/cache/ldconfig/*"),
)


def left_behind(machine):
    changed = [path.relative_to(machine.changes) for path in machine.changes.rglob("*")]
    return [
        str(path)
        for path in changed
        if not (machine.changes / path).is_dir() or "ibverbs" in str(path)
        if not any(fnmatch.fnmatch(str(path), pattern) for pattern in SHARED_FILES)
    ]


@pytest.mark.parametrize("way", WAYS)
def test_install_builds_a_signed_module_and_removal_leaves_nothing(system, debs, way):
    install, remove = WAYS[way]
    machine = system(root.layer("install"))
    switch = machine.sh("cat /etc/nsswitch.conf").stdout
    machine.sh(install)
    assert "DKMS" in machine.sh(f"modinfo -k {KERNEL} -F signer thunderbolt_ibverbs").stdout
    assert "warning:" not in machine.sh("cat /var/lib/dkms/*/[0-9]*/*/*/log/make.log").stdout
    machine.sh("tbverbs --version; tbv-identity --help")
    machine.sh("udevadm verify $(find /usr -path '*/lib/udev/rules.d/*-ibverbs.rules' | grep .)")
    machine.sh("tbverbs key new; modprobe --showconfig | grep -x 'options .* require_key=1'")
    assert left_behind(machine)

    machine.sh(remove)
    assert left_behind(machine) == []
    assert machine.sh("cat /etc/nsswitch.conf").stdout == switch
    assert (
        machine.sh("grep -l thunderbolt_ibverbs /usr/lib/modules/*/modules.*", False).stdout == ""
    )


def test_make_install_names_all_that_it_lacks_and_changes_nothing(system):
    machine = system(root.layer("install"))
    machine.sh("rm /usr/sbin/dkms /usr/lib/*/pkgconfig/libmnl.pc")
    before = left_behind(machine)
    refused = machine.sh("make -C source install KERNEL=6.8.0-31-generic", check=False)
    assert refused.returncode != 0
    for lack in ("6.12 or later", "headers of Linux 6.8.0", "program dkms", "files of libmnl"):
        assert lack in refused.stdout
    assert left_behind(machine) == before
