"""The report: one offline HTML page about a corpus and its mixtures.

`funnel`, `refinement` and `bucket_map` gather its figures. `charts` draws the charts, `page` fills
in `page.html`, and `map.js` draws the map.
"""
