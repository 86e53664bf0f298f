"use strict";
// The zoomable map: the corpus, its themes if it has many topics, then L1, L12 and L123.
// Users' text enters the page through `element` and `textContent`, and never as markup.

const KINDS = ["L1 topic", "L12 subtopic", "L123 bucket"];
const LISTED = 16;

const byId = (id) => document.getElementById(id);
const number = (value) => value.toLocaleString("en");
const total = (some, key = "documents") => some.reduce((sum, bucket) => sum + bucket[key], 0);
const percent = (share) => `${(100 * share).toFixed(1)}%`;
const cut = (text, most) => ([...text].length > most ? [...text].slice(0, most).join("") + "…" : text);

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const data = JSON.parse(byId("map-data").textContent);
const blank = () => ({ children: [], keywords: [], examples: [], openings: [] });
const corpus = { ...blank(), ...data.corpus, id: "", title: "Corpus" };
const buckets = new Map([["", corpus]]);

function add(bucket, parent) {
  buckets.set(bucket.id, Object.assign(bucket, { parent }));
  parent.children.push(bucket);
  return bucket;
}

for (const [id, documents, tokens, quality, keywords, examples, openings] of data.buckets) {
  const code = id.split(".");
  const title = `${KINDS[code.length - 1]} ${id}`;
  const theme = id in data.themes && `theme ${data.themes[id]}`;
  if (theme && !buckets.has(theme)) add({ ...blank(), id: theme, title: "Theme", isTheme: true }, corpus);
  const bucket = { id, title, documents, tokens, quality, keywords, examples, openings, children: [] };
  add(bucket, buckets.get(theme || code.slice(0, -1).join(".")));
}

const themes = corpus.children.filter((child) => child.isTheme);
const topics = themes.length ? themes.flatMap((theme) => theme.children) : corpus.children;

// A theme has the words that count for most in its topics.
for (const theme of themes) {
  const weights = new Map();
  for (const { keywords, documents } of theme.children) {
    keywords.forEach((word, place) => weights.set(word, (weights.get(word) ?? 0) + documents / (place + 2)));
  }
  theme.keywords = [...weights].sort((a, b) => b[1] - a[1]).slice(0, 10).map(([word]) => word);
  theme.documents = total(theme.children);
  theme.tokens = total(theme.children, "tokens");
}
corpus.children.sort((a, b) => b.documents - a.documents);

// One colour scale serves every level, so that a colour means the same after a zoom.
const scores = [...buckets.values()]
  .filter((bucket) => bucket.quality != null && (!bucket.id.includes(".") || bucket.documents >= 5))
  .map((bucket) => bucket.quality)
  .sort((a, b) => a - b);
const [low, middle, high] = [0.02, 0.5, 0.98].map((at) => scores[Math.floor(at * scores.length)] ?? 0);
const reach = Math.max(middle - low, high - middle) || 1;
const [lowest, highest] = [middle - reach, middle + reach].map((score) => +score.toPrecision(3));
byId("scale").append(`quality ${lowest} `, element("i", {}), ` ${highest}`);

function colour({ quality }) {
  const away = ((quality ?? middle) - middle) / reach;
  const end = away < 0 ? "--low" : "--high";
  return `color-mix(in srgb, var(${end}) ${percent(Math.min(1, Math.abs(away)))}, var(--middle))`;
}

// "cars" says nothing after "car". A bucket without keywords goes by how its example begins.
function name({ id, keywords, openings }, words = 3) {
  const isNew = (word, place) => !keywords.slice(0, place).some((w) => w.startsWith(word) || word.startsWith(w));
  if (keywords.length) return keywords.filter(isNew).slice(0, words).join(", ");
  return openings.length ? `“${cut(openings[0].trim(), 14 * words)}”` : id;
}

function figures({ documents, tokens, quality }) {
  const size = `${number(documents)} document${documents === 1 ? "" : "s"}, ${number(tokens)} tokens`;
  return quality == null ? size : `${size}, quality ${quality}`;
}

function label(bucket, share) {
  if (bucket.isTheme) return [name(bucket)];
  const text = name(bucket, share > 0.04 ? 6 : share > 0.006 ? 3 : 2);
  if (share > 0.04) return text.match(/\S.{0,18}(?=\s|$)|\S{1,18}/gu);
  return bucket.keywords.length ? text.split(", ") : text.match(/\S.{0,12}(?=\s|$)|\S{1,18}/gu);
}

// A squarified treemap of buckets that come largest first. A row lies along the shorter side of
// the space that is left, and takes buckets for as long as that makes its worst tile more square.
function* squarify(some, [x, y, width, height]) {
  const area = (width * height) / total(some);
  for (let start = 0, end = 1; start < some.length; start = end++) {
    const upright = width > height;
    const depth = (to) => (area * total(some.slice(start, to))) / (upright ? height : width);
    const worst = (to) => {
      const square = depth(to) ** 2 / area;
      return Math.max(some[start].documents / square, square / some[to - 1].documents);
    };
    while (end < some.length && worst(end + 1) <= worst(end)) end++;
    const across = depth(end);
    let at = upright ? y : x;
    for (const bucket of some.slice(start, end)) {
      const along = (area * bucket.documents) / across;
      yield [bucket, upright ? [x, at, across, along] : [at, y, along, across]];
      at += along;
    }
    if (upright) [x, width] = [x + across, width - across];
    else [y, height] = [y + across, height - across];
  }
}

const ruler = element("canvas", {}).getContext("2d");

// The buttons that fill a box. A theme's topics lie on top of it, under its heading.
function* tiles(some, box, largestFont) {
  for (const [bucket, [x, y, width, height]] of squarify(some, box)) {
    const lines = label(bucket, bucket.documents / current.documents);
    ruler.font = `${bucket.isTheme ? "bold" : ""} 100px system-ui, sans-serif`;
    const ems = Math.max(...lines.map((line) => ruler.measureText(line).width / 100));
    const room = bucket.isTheme ? Math.min(20, height / 3) : height;
    const font = Math.min(largestFont, (0.9 * width) / ems, room / (1.3 * lines.length));
    const className = bucket.isTheme ? "theme" : "";
    const tile = element("button", { className, onclick: () => zoom(bucket) }, lines.join("\n"));
    tile.dataset.tip = `${bucket.title}: ${name(bucket, 6)}\n${figures(bucket)}`;
    tile.style = `left: ${x}px; top: ${y}px; width: ${width}px; height: ${height}px;
      font-size: ${font}px; background: ${colour(bucket)}`;
    yield tile;
    if (!bucket.isTheme) continue;
    const edge = Math.min(3, width / 8, height / 8);
    tile.style.lineHeight = `${room}px`;
    yield* tiles(bucket.children, [x + edge, y + room, width - 2 * edge, height - room - edge], largestFont);
  }
}

let current = corpus;

// A bucket without children fills the map by itself.
function drawMap() {
  const shown = current.children.length ? current.children : [current];
  const [map, grouped] = [byId("map"), shown[0].isTheme];
  const box = [0, 0, map.clientWidth, map.clientHeight];
  map.replaceChildren(...tiles(shown, box, grouped || shown.length > 24 ? 13 : 16));
  const rest = 1 - total(shown) / current.documents;
  byId("caption").textContent =
    (grouped ? `${themes.length} themes of similar topics. ` : "") +
    (rest ? `Not shown: ${percent(rest)} of the documents, in smaller buckets.` : "");
}

function links(title, listed, figure) {
  const link = (bucket) =>
    element(
      "button",
      { onclick: () => zoom(bucket) },
      element("span", {}, name(bucket)),
      element("span", { className: "note" }, figure(bucket)),
    );
  return listed.length ? [element("h4", {}, title), ...listed.slice(0, LISTED).map(link)] : [];
}

function extremes() {
  const ranked = topics.filter((topic) => topic.quality != null).sort((a, b) => b.quality - a.quality);
  const score = (topic) => `${topic.quality}`;
  if (ranked.length < 8) return [];
  return [
    ...links("Highest quality", ranked.slice(0, 3), score),
    ...links("Lowest quality", ranked.slice(-3).reverse(), score),
  ];
}

function describe(bucket) {
  const quotes = bucket.examples.map((id, place) =>
    element("blockquote", { dir: "auto" }, `${bucket.openings[place]}…`, element("code", {}, id)),
  );
  const share = (child) => percent(child.documents / bucket.documents);
  byId("bucket").replaceChildren(
    element("h3", {}, bucket.title),
    element("p", { className: "note" }, figures(bucket)),
    element("p", {}, element("b", {}, bucket.keywords.join(", "))),
    ...(quotes.length ? [element("h4", {}, "Typical documents"), ...quotes] : []),
    ...links("Largest parts", bucket.children, share),
    ...(bucket === corpus ? extremes() : []),
  );
}

const path = (bucket) => (bucket ? [...path(bucket.parent), bucket] : []);

function zoom(bucket) {
  const step = (to) => element("button", { onclick: () => zoom(to) }, to.id ? name(to) : "All topics");
  byId("trail").replaceChildren(...path(bucket).map(step));
  describe(bucket);
  current = bucket;
  byId("tip").hidden = true;
  drawMap();
}

zoom(corpus);
new ResizeObserver(drawMap).observe(byId("map"));

// The tip of a tile, or of a chart's column, follows the pointer and stays inside the window.
onmousemove = ({ target, x, y }) => {
  const tip = byId("tip");
  tip.textContent = target.dataset?.tip ?? "";
  tip.hidden = !tip.textContent;
  tip.style.left = `${Math.min(x + 12, document.documentElement.clientWidth - tip.offsetWidth)}px`;
  tip.style.top = `${y + 20 + tip.offsetHeight < innerHeight ? y + 20 : y - 10 - tip.offsetHeight}px`;
};
onscroll = onmouseout = () => (byId("tip").hidden = true);

byId("find").oninput = ({ target }) => {
  const wanted = target.value.trim().toLowerCase();
  if (!wanted) return zoom(corpus);
  const found = [...buckets.values()].filter((b) => b.keywords.some((k) => k.startsWith(wanted)));
  const listed = links("Found, with their documents", found, (bucket) => number(bucket.documents));
  byId("bucket").replaceChildren(...(found.length ? listed : ["No bucket has such a keyword."]));
};
