# SPDX-License-Identifier: GPL-2.0
"""The packages as files, and the module on another architecture."""

import functools
import re

from tbvlab import cache, host, module, paths, root

DRIVER_FILES = ("/dkms.conf", "/Kbuild", "/70-thunderbolt-ibverbs.rules", "/tbv-identity")
TOOLS_FILES = (
    *("/bin/tbverbs", "/man1/tbverbs.1", "/completions/tbverbs", "/libnss_tbverbs.so.2"),
    *("/limits.d/30-thunderbolt-ibverbs.conf", "/profile.d/thunderbolt-ibverbs.sh"),
)

# The headers depend on a compiler that runs on arm64, so they are unpacked and not installed.
UNPACK_HEADERS = r"""
export APT_CONFIG=$MMDEBSTRAP_APT_CONFIG
abi=$(apt-cache depends linux-headers-arm64-16k:arm64 | grep -oP 'linux-headers-\K\d.*(?=-arm64)')
cd "$1/tmp"
apt-get download linux-headers-$abi-arm64-16k:arm64 linux-headers-$abi-common linux-kbuild-$abi
for package in *.deb; do
    dpkg-deb --fsys-tarfile $package | tar -x --keep-directory-symlink -C ..
done
"""
ARM64_OPTIONS = [
    *root.LEAN,
    "--architectures=arm64",
    "--include=make,gcc-14-aarch64-linux-gnu,libelf1t64,perl",
    f"--customize-hook=set -e{UNPACK_HEADERS}",
]


def test_the_debs_are_lintian_clean(debs, run):
    host.install(["lintian"])
    names = sorted(path.name.partition("_")[0] for path in debs.glob("*.deb"))
    assert names == ["thunderbolt-ibverbs-dkms", "thunderbolt-ibverbs-tools"]
    run("lintian", "--display-info", "--fail-on=error,warning,info", *debs.glob("*.changes"))


def test_the_rpm_spec_builds_both_packages(rpms, run):
    for name, wanted in (("dkms", DRIVER_FILES), ("tools", TOOLS_FILES)):
        (package,) = (path for path in rpms if path.match(f"thunderbolt-ibverbs-{name}-[0-9]*"))
        listing = run("rpm", "--query", "--list", "--package", package).stdout
        assert [file for file in wanted if file not in listing] == []


def test_a_staged_install_and_uninstall_stay_in_destdir(release, debs, run, tmp_path):
    settings = [f"DESTDIR={tmp_path}", "PREFIX=/opt/tbv"]
    run("make", "install", *settings, cwd=release / "source")
    listing = "\n".join(map(str, tmp_path.rglob("*")))
    assert [file for file in DRIVER_FILES + TOOLS_FILES if file not in listing] == []
    (rules,) = tmp_path.rglob("*.rules")
    assert '"/opt/tbv/sbin/tbv-identity ' in rules.read_text()

    run("make", "uninstall", *settings, cwd=release / "source")
    assert [path for path in tmp_path.rglob("*") if not path.is_dir()] == []


def test_only_the_compat_header_knows_of_pci():
    sources = [p for name in module.SOURCE_FOLDERS for p in (paths.CHECKOUT / name).rglob("*.[ch]")]
    pci = re.compile(r"\bpci_|_pci\b|_pci_|\bpdev\b|linux/pci")
    assert [path.name for path in sources if pci.search(path.read_text())] == ["compat.h"]


def test_the_module_builds_for_arm64_with_16_kib_pages(system):
    fill = functools.partial(root.bootstrap, "making the arm64 root (once)", ARM64_OPTIONS)
    arm64 = system(cache.folder("arm64", " ".join(ARM64_OPTIONS), 2048, fill))
    # Debian's arm64 kernel is built without the thunderbolt driver, so x86-64 lends its exports.
    symbols = next(root.base().glob("usr/src/linux-headers-6.*/Module.symvers")).read_text()
    (arm64.share / "exports").write_text("".join(re.findall(r".*/thunderbolt\t.*\n", symbols)))
    built = arm64.sh("""
        export KBUILD_EXTRA_SYMBOLS=$PWD/exports
        headers=$(echo /usr/src/linux-headers-*-arm64-16k)
        grep -qx CONFIG_ARM64_16K_PAGES=y $headers/.config
        cp -r source /module
        make -s -j$(nproc) -C $headers M=/module W=1 CONFIG_DEBUG_INFO_BTF_MODULES= modules
        aarch64-linux-gnu-readelf --file-header /module/thunderbolt_ibverbs.ko
    """)
    assert "AArch64" in built.stdout
    assert "warning" not in built.stdout.lower(), built.stdout
