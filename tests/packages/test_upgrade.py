# SPDX-License-Identifier: GPL-2.0
"""Upgrades from our last release, and from a stand-in for hellas-ai/thunderbolt-ibverbs.

DKMS takes the modules that the lab built. test_dkms.py lets it compile.
"""

import shutil

import pytest

from tbvlab import host, kernels, module, paths, root

RELEASED = "c2d9541"
NAME = "thunderbolt-ibverbs"
VERSION = (paths.CHECKOUT / "VERSION").read_text().strip()
KERNEL = "$(ls /usr/lib/modules)"
OTHER_SOURCE = f"usr/src/{NAME}-0.3.4"
PROVIDER = "etc/libibverbs.d/usb4_rdma.driver"
SETTINGS = f"/etc/nsswitch.conf /etc/security/limits.d/30-{NAME}.conf"

OTHER_CONFIGURATION = f"""
PACKAGE_NAME={NAME}
PACKAGE_VERSION=0.3.4
BUILT_MODULE_NAME[0]={module.NAME}
BUILT_MODULE_LOCATION[0]=kernel
DEST_MODULE_LOCATION[0]=/updates/dkms
MAKE[0]="cp /mnt/other.ko kernel/{module.NAME}.ko"
AUTOINSTALL=yes
"""
OTHER_INSTALL = f"dkms install {NAME}/0.3.4 -k {KERNEL}"
OTHER_REMOVE = f"dkms remove {NAME}/0.3.4 --all"
# Each package's top file or folder, and its scripts after an install and before a removal.
OTHER_PACKAGES = {
    f"{NAME}-dkms": (OTHER_SOURCE, OTHER_INSTALL, OTHER_REMOVE),
    "usb4-rdma-provider": (PROVIDER, ":", ":"),
}
# Unlike its Debian package, its RPM stays in DKMS through an upgrade.
OTHER_SPEC = """
Name: {name}
Version: 0.3.4
Release: 1
Summary: A stand-in
License: GPL-2.0-only
BuildArch: noarch
%description
%install
mkdir -p %{{buildroot}}
cd {files} && cp -r --parents {top} %{{buildroot}}
%post
{install}
%preun
[ "$1" != 0 ] || {remove}
%files
/{top}
"""
OTHER_CONTROL = """Package: {name}
Version: 0.3.4
Architecture: all
Maintainer: A stand-in <test@example.org>
Description: A stand-in
"""
# This system has no user but root, and the kernel that runs it is the host's.
PREPARE = f"""
echo 'APT::Sandbox::User root;' >/etc/apt/apt.conf.d/only-root
echo 'MAKE[0]="cp /mnt/ours.ko {module.NAME}.ko"' >/etc/dkms/{NAME}-{VERSION}.conf
mv /usr/bin/uname /usr/bin/uname.real
echo '#!/bin/sh
if [ "$1" = -r ]; then ls /usr/lib/modules; else uname.real "$@"; fi' >/usr/bin/uname
chmod +x /usr/bin/uname
"""
OUR_INSTALLS = {
    "deb": "apt-get install --yes --no-install-recommends ./deb/*-dkms_*.deb",
    "make": "make -C source install CFLAGS=-O0",
}


def write(path, text, mode=0o644):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(mode)


@pytest.fixture(scope="module")
def other(release, run):
    """A folder with the stand-in's files, and its packages of both kinds."""
    folder = release / "other"
    files = folder / "files"
    write(files / OTHER_SOURCE / "dkms.conf", OTHER_CONFIGURATION)
    write(files / OTHER_SOURCE / "kernel/Makefile", "")
    write(files / PROVIDER, "driver usb4_rdma\n")
    host.install(["rpm"])
    for name, (top, install, remove) in OTHER_PACKAGES.items():
        tree = folder / name
        write(tree / "DEBIAN/control", OTHER_CONTROL.format(name=name))
        write(tree / "DEBIAN/postinst", f"#!/bin/sh\n{install}\n", 0o755)
        write(tree / "DEBIAN/prerm", f"#!/bin/sh\n{remove}\n", 0o755)
        run("cp", "-r", "--parents", top, tree, cwd=files)
        run("dpkg-deb", "--root-owner-group", "--build", tree, folder)
        spec = OTHER_SPEC.format(name=name, files=files, top=top, install=install, remove=remove)
        write(folder / "spec", spec)
        run("rpmbuild", "-bb", "--define", f"_topdir {folder}", folder / "spec")
    return folder


@pytest.fixture(scope="module")
def released(release, debs, run):
    """The last release's source, with its packages built."""
    if run("git", "cat-file", "-e", RELEASED, check=False).returncode:
        pytest.skip("this copy has no history")
    folder = release / "released"
    folder.mkdir()
    run("sh", "-ec", f"git archive {RELEASED} | tar -xC {folder}")
    host.install(["rpm"])
    run("make", "deb", "rpm", "ARGS=--nodeps", cwd=folder)
    return folder


@pytest.fixture(scope="module")
def modules(release):
    kernel = kernels.find("stable")
    shutil.copy(module.build(kernel) / f"updates/{module.NAME}.ko", release / "ours.ko")
    stand_in = module.build_other(kernel, paths.LAB / "other_driver", module.NAME)
    shutil.copy(stand_in, release / "other.ko")


@pytest.fixture
def machine(system, modules):
    machine = system(root.layer("install"))
    machine.sh(PREPARE)
    return machine


def picks_ours(machine):
    return "uc_rnr_budget_ms" in machine.sh(f"modinfo -k {KERNEL} -F parm {module.NAME}").stdout


def has_only_ours(machine):
    assert picks_ours(machine)
    (status,) = machine.sh("dkms status").stdout.splitlines()
    assert status.startswith(f"{NAME}/{VERSION}, ") and ": installed" in status
    assert len(machine.sh(f"find /usr/lib/modules -name '{module.NAME}.ko*'").stdout.split()) == 1
    machine.sh(f"test ! -e /{PROVIDER}")


def dkms_rpm(paths_of_rpms):
    (package,) = (path for path in paths_of_rpms if "-dkms-" in path.name)
    return package


def test_apt_upgrades_the_other_drivers_packages(machine, debs, other):
    machine.sh("dpkg --install other/*.deb")
    assert not picks_ours(machine)
    assert "1 upgraded, 0 newly installed, 1 to remove" in machine.sh(OUR_INSTALLS["deb"]).stdout
    has_only_ours(machine)


def test_rpm_upgrades_the_other_drivers_packages(machine, rpms, other):
    machine.rpm("--install", *other.glob("RPMS/*/*.rpm"))
    assert not picks_ours(machine)
    machine.rpm("--upgrade", dkms_rpm(rpms))
    has_only_ours(machine)


def test_make_install_leaves_the_other_drivers_package_to_its_manager(machine, debs, other):
    machine.sh("dpkg --install other/*-dkms_*.deb")
    assert "remove that first" in machine.sh(OUR_INSTALLS["make"], check=False).stdout
    assert "0.3.4" in machine.sh("dkms status").stdout


@pytest.mark.parametrize("way", OUR_INSTALLS)
def test_what_the_other_drivers_checkout_installed_gives_way(machine, debs, other, way):
    """One version is in DKMS, an older one has lost its source, and one is a bare file."""
    machine.sh(f"""
        install -D other.ko /usr/lib/modules/{KERNEL}/updates/{module.NAME}.ko
        cp -r other/files/{OTHER_SOURCE} /usr/src
        {OTHER_INSTALL} --force
        mkdir /var/lib/dkms/{NAME}/0.3.0
        ln -s /usr/src/{NAME}-0.3.0 /var/lib/dkms/{NAME}/0.3.0/source
    """)
    assert not picks_ours(machine)
    machine.sh(OUR_INSTALLS[way])
    has_only_ours(machine)


def test_apt_upgrades_our_last_release(machine, debs, released):
    machine.sh("dpkg --install released/build/deb/*.deb")
    assert "2 upgraded" in machine.sh(f"{OUR_INSTALLS['deb']} ./deb/*-tools_*.deb").stdout
    has_only_ours(machine)


def test_rpm_upgrades_our_last_release_and_removes_this_one(machine, rpms, released):
    machine.rpm("--install", dkms_rpm(released.glob("build/rpm/RPMS/*/*.rpm")))
    machine.rpm("--upgrade", dkms_rpm(rpms))
    has_only_ours(machine)
    machine.rpm("--erase", f"{NAME}-dkms")
    assert machine.sh("dkms status").stdout == ""


@pytest.mark.parametrize("way", ["deb", "rpm", "make"])
def test_the_settings_come_with_an_upgrade_and_then_are_the_administrators(
    machine, debs, rpms, released, way
):
    def install(folder, packages):
        if way == "deb":
            machine.sh(f"dpkg --install {folder}/*-tools_*.deb")
        elif way == "rpm":
            machine.rpm("--upgrade", "--force", *(p for p in packages if "-tools-" in p.name))
        elif folder == "deb":
            machine.sh(OUR_INSTALLS[way])

    def settings():
        return machine.sh(f"grep -hs 'tbverbs\\|^[^#].*memlock' {SETTINGS}", check=False).stdout

    install("released/build/deb", released.glob("build/rpm/RPMS/*/*.rpm"))
    assert settings() == ""
    install("deb", rpms)
    assert "dns tbverbs" in settings() and "unlimited" in settings()

    machine.sh(f"sed -i 's/ tbverbs//; s/unlimited/65536/' {SETTINGS}")
    edited = settings()
    install("deb", rpms)
    assert settings() == edited


def test_rpm_removes_the_settings(machine, rpms):
    machine.rpm("--install", *(path for path in rpms if "-tools-" in path.name))
    machine.sh(f"grep -q tbverbs /etc/nsswitch.conf; ls {SETTINGS}")
    machine.rpm("--erase", f"{NAME}-tools")
    machine.sh(f"! grep -s 'tbverbs\\|memlock' {SETTINGS} | grep .")
