# SPDX-License-Identifier: GPL-2.0
"""The `lab` fixture. docs/lab.md says how to write a test with it."""

import pytest

from shared_lab import SharedLab, kernel_warnings
from tbvlab import LabError, Shape, released
from tbvlab.shape import IOMMUS, KERNELS

CONSOLE_TAIL = 6000

RUNNING = pytest.StashKey[SharedLab]()
BOOT_FAILURES = pytest.StashKey[dict]()
FAILED = pytest.StashKey[bool]()
NEXT_SHAPE = pytest.StashKey[Shape]()


def pytest_addoption(parser):
    parser.addoption("--kernel", choices=KERNELS, help="leaves out tests that name another kernel")
    parser.addoption("--cpus", type=int, default=1, help="for tests that name no number")
    parser.addoption("--iommu", choices=IOMMUS, default="off", help="for tests that name none")
    parser.addoption("--rate", default="", help="bit/s of each ring, for tests that name none")
    parser.addoption("--released", default="", metavar="a,b", help="hosts that run the release")


def shape_of(item):
    if item is None or "lab" not in getattr(item, "fixturenames", ()):
        return None
    option = item.config.option
    fields = {name: getattr(option, name) for name in ("cpus", "iommu", "rate")}
    fields.update(
        kernel=option.kernel or "stable", released=option.released.replace(",", " ").split()
    )
    for marker in reversed(list(item.iter_markers("lab"))):
        fields.update(marker.kwargs)
    for name in ("package_sets", "released"):
        fields[name] = tuple(fields.get(name, ()))
    return Shape(**fields)


def pytest_collection_modifyitems(config, items):
    """Tests that need no shared lab come first; the rest are grouped by the lab they need."""
    kernels = [config.option.kernel] if config.option.kernel else ["stable", "backports", "rt"]
    groups = {None: []}
    for item in items:
        groups.setdefault(shape_of(item), []).append(item)
    items.clear()
    for shape, group in groups.items():
        if shape and shape.kernel not in kernels:
            config.hook.pytest_deselected(items=group)
        else:
            items += group


def allowed_warnings(item):
    return [pattern for marker in item.iter_markers("allow_warning") for pattern in marker.args]


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item, call):
    report = (yield).get_result()
    shared = item.config.stash.get(RUNNING, None)
    if shared and call.when == "call":
        consoles = shared.read_consoles()
        if warnings := kernel_warnings(consoles, allowed_warnings(item)):
            report.longrepr = "\n\n".join([*warnings, report.longreprtext])
            report.outcome = "failed"
            vars(report).pop("wasxfail", None)
        for host, text in consoles.items():
            if text:
                report.sections.append((f"console of {host}", text[-CONSOLE_TAIL:]))
    if report.failed:
        item.stash[FAILED] = True


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_teardown(item, nextitem):
    item.stash[NEXT_SHAPE] = shape_of(nextitem)


def shut_down(config):
    if RUNNING in config.stash:
        config.stash[RUNNING].lab.down()
        del config.stash[RUNNING]


def pytest_unconfigure(config):
    shut_down(config)


def boot(config, shape):
    """A lab that fails to boot is not tried again for each of its tests."""
    failures = config.stash.setdefault(BOOT_FAILURES, {})
    if RUNNING not in config.stash and shape not in failures:
        try:
            config.stash[RUNNING] = SharedLab(shape)
        except LabError as error:
            failures[shape] = str(error)
    if shape in failures:
        pytest.fail(failures[shape], pytrace=False)
    return config.stash[RUNNING]


def tidy(shared, item):
    """Return whether the next test can use this boot, and what is wrong with it."""
    reusable, problems = False, []
    try:
        if item.stash.get(NEXT_SHAPE, None) == shared.lab.shape:
            reusable = shared.restore()
        if not reusable:
            problems = shared.unload()
        problems += shared.dma_faults()
    except LabError as error:
        problems = [f"after the test: {error}"]
    problems += kernel_warnings(shared.read_consoles(), allowed_warnings(item))
    return reusable and not problems, problems


@pytest.fixture
def lab(request):
    """A tbvlab.Lab of the shape that the test's `lab` markers give, with its links up."""
    shape = shape_of(request.node)
    if shape.released and not released.available():
        pytest.skip("this copy has no history to build the release from")
    shared = boot(request.config, shape)
    yield shared.lab
    reusable, problems = (False, []) if FAILED in request.node.stash else tidy(shared, request.node)
    if not reusable:
        shut_down(request.config)
    if problems:
        pytest.fail("\n\n".join(problems), pytrace=False)
