"""A player at the table, who finds things as a person would: by their role and their words."""

import re

from playwright.sync_api import expect

SMALL_PHONE = {"width": 360, "height": 640}
WAIT_MS = 60_000  # A loaded machine is slow, and a passing test never waits this long.


class Visitor:
    def __init__(self, page):
        """`page` may be a frame."""
        self.page = page

    def button(self, name):
        """The name may go on with an amount."""
        return self.page.get_by_role("button", name=re.compile(rf"^{name}(?! [a-z]{{2}})"))

    def press(self, *names):
        for name in names:
            self.button(name).click()

    def enter(self, game):
        self.page.locator(f'[data-game="{game}"] button').click()
        expect(self.page.locator("#felt")).to_be_visible(timeout=WAIT_MS)
        return self

    def put(self, boxes, chip="€5.00"):
        self.press(f"Chip of {chip}", *(f"Box {box}" for box in boxes))

    def deal(self, boxes="12"):
        self.put(boxes)
        self.press("Deal")

    def answer(self, question, choice):
        self.sees(".prompt", question)
        self.press(choice)

    def sees(self, selector, words):
        expect(self.page.locator(selector)).to_contain_text(words, timeout=WAIT_MS)

    def has(self, selector, count=1):
        expect(self.page.locator(selector)).to_have_count(count, timeout=WAIT_MS)

    def cards(self):
        """By hand, as in `{"1": "TS 9S"}`."""
        read = "hands => hands.map(h => [h.dataset.hand, [...h.querySelectorAll('.card')]\
            .map(card => card.dataset.card).join(' ')])"
        hands = self.page.locator("#felt [data-hand]").evaluate_all(read)
        return {name: cards for name, cards in hands if cards}

    def stand_to_the_end(self, names="(Stand|Decline)"):
        answer, result = self.button(names).first, self.page.locator(".result")
        while True:
            ready = answer.and_(self.page.locator(":enabled"))
            expect(ready.or_(result)).to_be_visible(timeout=WAIT_MS)
            if result.count():
                return
            ready.click()
