import pytest

from tests.report.html.samples import page_of


@pytest.fixture
def browse(chromium, tmp_path):
    """Opens a report. Any request beyond a file, script error or dialog fails the test."""
    context, trouble = chromium.new_context(viewport={"width": 1280, "height": 800}), []
    context.on("request", lambda r: r.url.startswith(tmp_path.as_uri()) or trouble.append(r.url))
    context.on("console", lambda message: trouble.append(message.text))
    context.on("weberror", lambda error: trouble.append(error.error))
    context.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))

    def open_(make_report, width=None):
        file = tmp_path / "report.html"
        file.write_text(page_of(make_report), encoding="utf-8")
        page = context.new_page()
        if width:
            page.set_viewport_size({"width": width, "height": 800})
        page.goto(file.as_uri())
        return page

    yield open_
    context.close()
    assert trouble == []
