
// The list of events, the filter and the detail pane. Text from the run reaches
// the page through text nodes only.
const ROW = 20;
const byId = id => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const { events, texts } = data;
const list = byId("list");

let matches = new Uint8Array(events.length);
let listed = []; // the indexes of the events that match and are in view
let picked = -1;

const chart = new Chart(byId("chart"), data, {
  pick,
  viewChanged: relist,
  describe: index => `${clock(events[index].t)} ${texts[events[index].a]} ${texts[events[index].s]}`,
});

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

function eventRow(index) {
  const e = events[index];
  const row = element("div", `row ${texts[e.k]}${index === picked ? " picked" : ""}`,
    element("time", "", clock(e.t)), element("b", "", texts[e.a]), element("span", "", texts[e.s]));
  row.dataset.event = index;
  row.title = texts[e.s];
  return row;
}

// An event matches if each word is in its sentence, its object or its actor.
function applyFilter() {
  const words = byId("filter").value.toLowerCase().split(/\s+/).filter(Boolean);
  matches = new Uint8Array(events.length).fill(1);
  for (const word of words) {
    const known = [], has = text => known[text] ??= texts[text].toLowerCase().includes(word);
    events.forEach((e, i) => { matches[i] &&= has(e.s) || has(e.o) || has(e.a); });
  }
  chart.filter(name => words.every(word => name.toLowerCase().includes(word)), matches);
  relist();
}

function relist() {
  const all = byId("all").checked;
  listed = [];
  events.forEach((e, i) => {
    if (matches[i] && (all || e.w) && e.t >= chart.from && e.t <= chart.to) listed.push(i);
  });
  byId("count").textContent = `${listed.length} of ${events.length} events, ${clock(chart.from)} to ${clock(Math.min(chart.to, data.end))}`;
  byId("list-height").style.height = listed.length * ROW + "px";
  reveal();
}

// Only the rows in sight exist.
function drawRows() {
  const first = Math.floor(list.scrollTop / ROW), rows = byId("rows");
  rows.style.transform = `translateY(${first * ROW}px)`;
  rows.replaceChildren(...listed.slice(first, first + Math.ceil(list.clientHeight / ROW) + 1).map(eventRow));
}

// reveal scrolls the list to the picked event, or to where it would be.
function reveal() {
  const top = listed.findLastIndex(index => index <= picked) * ROW;
  if (top < list.scrollTop || top + ROW > list.scrollTop + list.clientHeight) list.scrollTop = top - list.clientHeight / 2;
  drawRows();
}

function pick(index) {
  picked = index;
  chart.pick(index);
  reveal();
  for (const row of document.querySelectorAll("#causes .row")) row.classList.toggle("picked", +row.dataset.event === index);
  byId("detail").replaceChildren(...detailOf(events[index]));
  byId("detail").scrollTop = 0;
}

function detailOf(e) {
  const p = JSON.parse(texts[e.p]), json = value => JSON.stringify(value, null, 2);
  const parts = [
    element("h2", "", texts[e.s].split(" (")[0]),
    element("p", "muted", [`step ${e.n}`, clock(e.t), texts[e.a], p.reconcile && `reconciling ${p.reconcile}`].filter(Boolean).join(" · ")),
  ];
  const section = (title, ...content) => parts.push(element("h3", "", title), ...content);
  const block = (title, text) => text !== undefined && section(title, element("pre", "", text));
  block("Detail", p.detail);
  if (p.changes) {
    section("Change", element("table", "", ...p.changes.map(change => element("tr", "",
      ...change.path ? [element("td", "", change.path)] : [],
      element("td", "",
        ..."before" in change ? [element("del", "", json(change.before))] : [],
        ..."after" in change ? [element("ins", "", json(change.after))] : [])))));
  }
  block("URL", p.url);
  block("Request", json(p.request));
  block("Reply headers", p.headers && Object.entries(p.headers).map(pair => pair.join(": ")).join("\n"));
  block("Reply", json(p.reply));
  block("In Azure", json(p.azure));
  if (e.r) {
    const requests = events.flatMap((other, i) => other.r === e.r && texts[other.k] !== "reply" ? [i] : []);
    section("This reconcile", ...requests.slice(0, 200).map(eventRow));
  }
  return parts;
}

document.addEventListener("click", e => {
  const row = e.target.closest(".row");
  if (row) pick(+row.dataset.event);
});
list.addEventListener("keydown", e => {
  if (e.key !== "ArrowDown" && e.key !== "ArrowUp") return;
  e.preventDefault();
  const next = e.key === "ArrowDown" ? listed.find(i => i > picked) : listed.findLast(i => i < picked);
  if (next !== undefined) pick(next);
});
list.addEventListener("scroll", drawRows);
new ResizeObserver(drawRows).observe(list);
byId("filter").addEventListener("input", applyFilter);
byId("all").addEventListener("change", relist);
byId("zoom-in").addEventListener("click", () => chart.zoom(0.5));
byId("zoom-out").addEventListener("click", () => chart.zoom(2));
byId("zoom-fit").addEventListener("click", () => chart.view(0, Infinity));

for (const style of Object.values(STYLES).filter(style => style.legend)) {
  const swatch = element("i", "");
  swatch.style.background = `var(--${style.color})`;
  byId("legend").append(element("span", "", swatch, style.legend));
}
applyFilter();
if (data.causes.length > 0) {
  byId("causes").append(...data.causes.map(eventRow));
  // A change inside Azure has no request to show, but the request behind it has.
  const last = data.causes.at(-1), kind = index => texts[events[index].k];
  pick(kind(last) === "azure" ? data.causes.findLast(index => kind(index) === "arm") ?? last : last);
  byId("causes").querySelector(".picked").scrollIntoView({ block: "center" });
}
