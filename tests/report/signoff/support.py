"""Reading what a sign-off page says, without a browser."""

import html
import re

from mcges.report.signoff.card import card_of
from mcges.report.signoff.findings import findings_of


def card(classifier, positive=None):
    return card_of(classifier, classifier.model_, positive)


def words(page, section=None):
    """The text of the page, or of the section with that id."""
    if section:
        page = re.search(rf'(?s)<section id="{section}">.*?</section>', page)[0]
    page = re.sub(r"(?s)<(script|style).*?</\1>", "", page)
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", page)).split())


def commands(page):
    return [html.unescape(each) for each in re.findall(r"<pre><code>(.*?)</code>", page)]


def said(found, section):
    """An evaluation's findings on one section, as one text."""
    chosen = [finding for finding in findings_of(found) if finding.section == section]
    texts = ([f.headline, f.detail, *(point.text for point in f.points)] for f in chosen)
    return " ".join(text for each in texts for text in each)
