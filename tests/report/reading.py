"""What a reader of the HTML report sees and does."""

from evalsieve.result.files import decode_result

PHONE = {"viewport": {"width": 375, "height": 700}}

# Neither outside the window, nor scrolled or clipped out of a box, nor covered.
_IN_VIEW = """(node) => [...node.getClientRects()].some((box) =>
    node.contains(document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2)))"""
_CUT_OFF = """() => [...document.querySelectorAll("main *")].filter((node) =>
    node.checkVisibility() && !node.closest("thead, svg, select, .case > summary")
    && (node.getBoundingClientRect().right > innerWidth
    || (getComputedStyle(node).overflowX !== "visible" && node.scrollWidth > node.clientWidth + 1))
).map((node) => node.outerHTML.slice(0, 100))"""


def in_view(locator):
    return locator.first.evaluate(_IN_VIEW)


def cut_off(page):
    """The elements that run past the window's side, or that scroll or are clipped sideways. A case's preview may be."""
    return page.evaluate(_CUT_OFF)


def ids(page):
    return page.locator(".case > summary code").all_text_contents()


def expand(page, name):
    page.locator(".case > summary", has_text=name).click()
    record = page.locator(".case", has_text=name).locator(".record")
    record.wait_for()
    return record


def result_of(repo, *arguments):
    """Runs a command in a process of its own, since the browser holds this thread's event loop."""
    file = repo.path.parent / "result.json"
    repo.spawn(*arguments, "--json", file).communicate()
    return decode_result(file.read_bytes(), file.name)
