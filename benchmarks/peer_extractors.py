"""One extractor over the pages on standard input. Prints its CPU seconds and its texts, as JSON."""

import json
import sys
import time

import rs_trafilatura
import trafilatura
from resiliparse.extract.html2text import extract_plain_text

EXTRACTORS = {
    "rs-trafilatura": lambda html, url: rs_trafilatura.extract(html, url=url).main_content,
    "trafilatura": lambda html, url: trafilatura.extract(html, url=url),
    "Resiliparse": lambda html, url: extract_plain_text(html, main_content=True),
    "all text": lambda html, url: extract_plain_text(html, alt_texts=False),
}

if __name__ == "__main__":
    extract, pages = EXTRACTORS[sys.argv[1]], json.load(sys.stdin)
    start = time.process_time()
    texts = [extract(html, url) or "" for html, url in pages]
    json.dump([time.process_time() - start, texts], sys.stdout)
