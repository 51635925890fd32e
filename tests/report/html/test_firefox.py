from base64 import b64decode

import pytest
from selenium.webdriver.common.by import By
from selenium.webdriver.common.print_page_options import PrintOptions
from selenium.webdriver.support.select import Select

from tests.report.html import samples

pytestmark = pytest.mark.extras


def test_the_page_is_used_shared_narrowed_and_printed_in_firefox(firefox, tmp_path):
    def find(selector):
        return firefox.find_element(By.CSS_SELECTOR, selector)

    file = tmp_path / "report.html"
    file.write_text(samples.page_of(samples.wide_suite), encoding="utf-8")
    firefox.get(file.as_uri())
    default = find(".explorer").text
    Select(find("[name=measure]")).select_by_value("P@5")
    find(".query td").click()
    view, address = find(".explorer").text, firefox.current_url
    assert "P@5 for 25 of 30 queries." in view and "grade 1" in view and view != default

    for come_back in (firefox.back, lambda: firefox.get(address)):
        firefox.get("about:blank")
        come_back()
        assert find(".explorer").text == view
        assert find("[name=measure]").get_property("value") == "P@5"

    text = samples.printed_text(b64decode(firefox.print_page(PrintOptions())))
    assert {f"recipes-{n}" for n in range(1, 31)} <= set(text.split())

    # Firefox's window is never as narrow as a phone, but a frame can be.
    for width in (390, 1280):
        frame = tmp_path / f"{width}.html"
        frame.write_text(f'<iframe src="{address}" width="{width}" height="800"></iframe>')
        firefox.get(frame.as_uri())
        firefox.switch_to.frame(0)
        assert find(".opened").is_displayed()
        assert firefox.execute_script(f"return ({samples.LAYOUT_FAULTS})()") == []
