"""Uses a flame graph's page and picture as a person does."""

import re
from xml.etree import ElementTree

import pytest

from support.product import perf2db

ROW_HEIGHT = 19
ESCAPE, ENTER, CONTROL = "\ue00c", "\ue007", "\ue009"
LEFT, UP, RIGHT, DOWN = "\ue012", "\ue013", "\ue014", "\ue015"


def draw(database, output, *options):
    perf2db("flamegraph", database, "-o", output, *options)
    return output


def svg_boxes(path):
    """{path of labels from the root: (share, fill, tooltip)}, nested as the geometry shows."""
    boxes = []
    for title, rect, *_ in ElementTree.parse(path).find("{*}g"):
        x, y, width = (float(rect.get(name)) for name in ("x", "y", "width"))
        boxes.append((y, x, width, title.text, rect.get("fill")))
    root_y, found = boxes[0][0], {}
    for y, x, width, text, fill in boxes:
        assert float(re.search(r"([\d.]+)% ·", text)[1]) == pytest.approx(width / 11.8, abs=0.006)
        chain = [b for b in boxes if b[1] < x + width / 2 < b[1] + b[2]]
        chain.sort(key=lambda box: abs(box[0] - root_y))
        callers = [b[3].split("\n")[0] for b in chain if 0 < abs(b[0] - root_y) <= abs(y - root_y)]
        found[tuple(callers)] = (width / 1180, fill, text)
    return found


class Page:
    def __init__(self, browser, path, address=""):
        self.browser = browser
        browser.get("about:blank")
        browser.get(path.as_uri() + address)

    def find(self, selector):
        return self.browser.find_element("css selector", selector)

    def text(self, selector):
        return self.find(selector).get_attribute("textContent")

    def actions(self, kind="mouse"):
        from selenium.webdriver import ActionChains
        from selenium.webdriver.common.actions.action_builder import ActionBuilder
        from selenium.webdriver.common.actions.pointer_input import PointerInput

        actions = ActionChains(self.browser)
        actions.w3c_actions = ActionBuilder(self.browser, PointerInput(kind, kind), duration=0)
        return actions

    def press(self, *keys):
        self.browser.switch_to.active_element.send_keys(*keys)

    def point(self, share, row, kind="mouse"):
        """Moves the pointer; rows count from the top, or from the bottom if negative."""
        sheet = self.find("#sheet").rect
        y = sheet["y"] + (row + 0.5) * ROW_HEIGHT + (sheet["height"] if row < 0 else 0)
        actions = self.actions(kind)
        actions.w3c_actions.pointer_action.move_to_location(sheet["x"] + share * sheet["width"], y)
        return actions

    def tooltip(self, share, row):
        self.point(share, row).perform()
        return self.find("#tooltip").text

    def click(self, share, row, kind="mouse"):
        self.point(share, row, kind).click().perform()

    def drag(self, first_share, last_share):
        track, actions = self.find("#summary").rect, self.actions()
        pointer = actions.w3c_actions.pointer_action
        pointer.move_to_location(track["x"] + first_share * track["width"], track["y"] + 10)
        pointer.pointer_down()
        pointer.move_to_location(track["x"] + last_share * track["width"], track["y"] + 10)
        pointer.pointer_up()
        actions.perform()

    def colors(self, row):
        """[red, green, blue] of each pixel along the top of a row, counted from the bottom."""
        script = """const canvas = document.getElementById("graph");
            return [...canvas.getContext("2d")
                .getImageData(0, canvas.height + arguments[0], canvas.width, 1).data]"""
        values = self.browser.execute_script(script, row * ROW_HEIGHT + 2)
        return [values[at : at + 3] for at in range(0, len(values), 4)]

    def color(self, share, row):
        colors = self.colors(row)
        return colors[int(share * len(colors))]

    def table(self, name):
        """{the last cell's text: the other cells' texts}, in the order of the rows."""
        script = """return [...document.getElementById(arguments[0]).rows]
            .map((row) => [...row.cells].map((cell) => cell.textContent))"""
        return {row[-1]: row[:-1] for row in self.browser.execute_script(script, name)}

    def expect_shares(self, name, rows, key):
        """Checks that a table has the shares of a query's rows, each under the text `key(row)`."""
        shown = {text: [float(c[:-1]) for c in cells] for text, cells in self.table(name).items()}
        assert rows and shown.keys() == set(map(key, rows))
        for row in rows:
            assert shown[key(row)] == pytest.approx([row["self_pct"], row["total_pct"]], abs=0.011)
