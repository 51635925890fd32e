from tests.data.passages import handbook


def test_the_page_plots_recall_by_length_and_marks_what_was_found(workspace, chromium):
    questions = "question,quotation\nfree?,𝄞 Returns are free for thirty days.\n"
    handbook.write(workspace, "{type: python, function: 'mine:search'}", questions)
    workspace.write("mine.py", "def search(q, k): return [{'text': 'are free'}, {'text': 'days.'}]")
    page = chromium.new_page()
    page.set_content(workspace("eval", "my.yaml", "--format", "html").out)
    assert "characters read" in page.locator(".panel svg.chart").text_content()
    page.locator("tr.query").click()
    assert page.locator(".passage > mark").all_text_contents() == ["are free", "days."]
    assert page.locator(".passage > span").all_text_contents() == ["𝄞 Returns ", " for thirty "]
    page.close()


def test_a_query_opens_into_its_chunks_and_qualified_points_are_hollow(workspace, chromium):
    handbook.write(workspace, "{type: python, function: 'mine:search', second_run: false}")
    chunks = ["Gift cards can’t be returned.", "A refund takes five days."]
    workspace.write("mine.py", f"def search(q, k): return [{{'text': t}} for t in {chunks}]")
    measures = "-m", "SpanR(chars=20)", "-m", "SpanR(chars=2000)"
    with chromium.new_page() as page:
        page.set_content(workspace("eval", "my.yaml", "--format", "html", *measures).out)
        assert "Hollow points are qualified (not-run-twice)." in page.inner_text(".keyed")
        assert page.locator(".chart .hollow").count() == 8
        page.locator("tr.query", has_text="refund").click()
        assert page.locator(".side > .entry .text").all_inner_texts() == chunks
        assert page.locator(".side > .relevant").count() == 0
        page.select_option("[name=measure]", "SpanR(chars=2000)")
        assert page.locator(".side > .relevant .text").all_inner_texts() == chunks[1:]
