
// The list of events, and the view that the address holds.
const ROW = 20;
const list = byId("list"), filter = byId("filter"), all = byId("all"), goto = byId("goto");

let words = [], found = match(data, words);
let listed = []; // the indexes of the events that match and are in view
let picked = -1;
// The list keeps this event at this distance from its top, whatever comes and goes around it.
let anchor = { event: 0, offset: 0 }, placedAt = 0;

const chart = new Chart(byId("chart"), data, {
  pick: index => act("", () => pick(index)),
  moved: () => act("move", relist),
  describe: index => `${clock(events[index].t)} ${texts[events[index].a]} ${texts[events[index].s]}`,
});

function applyFilter() {
  words = wordsOf(filter.value);
  found = match(data, words);
  chart.filter(name => words.every(word => name.toLowerCase().includes(word)), found.matches);
  relist();
}

// Reconciles would swamp the whole list, but a filtered one has room for them.
const isListedKind = index => all.checked || events[index].w || words.length > 0 && kindOf(index) === "reconciled";

function relist() {
  let reads = 0, elsewhen = 0;
  listed = [];
  events.forEach((e, i) => {
    if (!found.matches[i]) return;
    if (e.t < chart.from || e.t > chart.to) elsewhen++;
    else if (isListedKind(i)) listed.push(i);
    else reads++;
  });
  byId("count").textContent =
    `${listed.length} of ${events.length} events, ${clock(chart.from)} to ${clock(Math.min(chart.to, data.end))}`;
  byId("empty").replaceChildren(...listed.length > 0 ? [] : whyEmpty(reads, elsewhen));
  byId("list-height").style.height = listed.length * ROW + "px";
  place();
}

function whyEmpty(reads, elsewhen) {
  const reason = (text, label, change) => {
    const button = element("button", "", label);
    button.addEventListener("click", () => act("", change));
    return element("p", "", text, " ", button);
  };
  const count = n => n === 1 ? "1 match is" : `${n} matches are`, reasons = [];
  if (reads > 0) {
    reasons.push(reason(`${count(reads)} among the reads and watches.`, "List them", () => { all.checked = true; relist(); }));
  }
  if (elsewhen > 0) reasons.push(reason(`${count(elsewhen)} outside this range of time.`, "Show the whole run", wholeRun));
  if (reasons.length === 0 && words.length > 0) {
    reasons.push(reason(found.absent ? `No event holds “${found.absent}”.` : "No event holds all of those words.",
      "Clear the filter", () => { filter.value = ""; applyFilter(); }));
  }
  return reasons;
}

// rowOf gives the row of an event in the list, or the row where it would be.
function rowOf(index) {
  const row = listed.findIndex(i => i >= index);
  return row < 0 ? listed.length : row;
}

function place() {
  list.scrollTop = rowOf(anchor.event) * ROW - anchor.offset;
  placedAt = list.scrollTop;
  drawRows();
}

// Only the rows in sight exist.
function drawRows() {
  const first = Math.floor(list.scrollTop / ROW), rows = byId("rows");
  rows.style.transform = `translateY(${first * ROW}px)`;
  rows.replaceChildren(...listed.slice(first, first + Math.ceil(list.clientHeight / ROW) + 1).map(i => eventRow(i, picked)));
}

// pick shows an event, or none for -1. The list moves only if the event is out of sight.
function pick(index) {
  picked = index;
  if (chart.pick(index)) relist();
  if (index >= 0) {
    const offset = rowOf(index) * ROW - list.scrollTop, lowest = list.clientHeight - ROW;
    const near = offset > -2 * ROW && offset < lowest + 2 * ROW;
    anchor = { event: index, offset: near ? Math.max(0, Math.min(offset, lowest)) : lowest / 2 };
  }
  place();
  for (const row of document.querySelectorAll("#causes .row")) row.classList.toggle("picked", +row.dataset.event === index);
  byId("detail").replaceChildren(...index < 0 ? [hint] : detailOf(index));
  byId("detail").scrollTop = 0;
}

function wholeRun() {
  chart.view(0, Infinity);
  relist();
}

// goTo picks the event at a step or a time, and returns what is wrong if there is none.
function goTo(text) {
  const isStep = /^\d+$/.test(text), time = parseTime(text);
  let index = isStep ? events.findIndex(e => e.n === +text)
    : events.findIndex((e, i) => e.t >= time && found.matches[i] && isListedKind(i));
  if (index < 0 && time <= data.end) index = events.findLastIndex(e => e.t <= time);
  if (index < 0) {
    return isStep ? `The last step is ${events.at(-1)?.n ?? 0}.`
      : time > data.end ? `The run ends at ${clock(data.end)}.` : "Type a step, such as 120, or a time, such as 3:20 or 200s.";
  }
  act("", () => {
    if (!found.matches[index]) filter.value = "";
    applyFilter();
    all.checked ||= !isListedKind(index);
    relist();
    pick(index);
  });
  return "";
}

// An address names an event by its step, so that it still holds in a page made with
// other flags. Notes and logs follow the step whose number they share: 12.1, 12.2.
function stepOf(index) {
  const step = events[index].n, after = index - events.findIndex(e => e.n === step);
  return after ? `${step}.${after}` : `${step}`;
}

function eventAt(address) {
  const [step, after = 0] = address.split(".").map(Number), first = events.findIndex(e => e.n === step);
  return events[first + after]?.n === step ? first + after : first;
}

function address() {
  const view = new URLSearchParams();
  if (picked >= 0) view.set("step", stepOf(picked));
  if (filter.value) view.set("filter", filter.value);
  if (all.checked) view.set("all", "1");
  if (chart.to - chart.from < chart.end) {
    view.set("from", +chart.from.toFixed(6));
    view.set("to", +chart.to.toFixed(6));
  }
  return "#" + view.toString().replaceAll("%2F", "/");
}

// act makes a change and puts it in the address. A run of changes of one sort, such as
// typing or dragging, is one entry in the history. Browsers refuse to rewrite that
// entry many times a second, so it waits for a pause.
let lastSort = "", lastAddress = "", pendingWrite = 0;
function act(sort, change) {
  const write = () => { pendingWrite = 0; history.replaceState(null, "", address()); };
  const continues = sort !== "" && sort === lastSort;
  clearTimeout(pendingWrite);
  if (pendingWrite && !continues) history.replaceState(null, "", lastAddress);
  pendingWrite = 0;
  change();
  if (continues) pendingWrite = setTimeout(write, 150);
  else if (address() !== lastAddress) history.pushState(null, "", address());
  else return;
  [lastSort, lastAddress] = [sort, address()];
}

function restore() {
  const view = new URLSearchParams(location.hash.slice(1)), from = +view.get("from") || 0, to = +view.get("to");
  clearTimeout(pendingWrite);
  [lastSort, pendingWrite] = ["", 0];
  filter.value = view.get("filter") ?? "";
  all.checked = view.has("all");
  applyFilter();
  pick(view.has("step") ? eventAt(view.get("step")) : firstPick());
  chart.view(from, to > from ? to - from : Infinity); // after pick, which would move the range
  relist();
  lastAddress = address();
}

// A change inside Azure has no request to show, but the request behind it has.
function firstPick() {
  const last = data.causes.at(-1) ?? -1;
  return last >= 0 && kindOf(last) === "azure" ? data.causes.findLast(index => kindOf(index) === "arm") ?? last : last;
}

document.addEventListener("click", e => {
  const row = e.target.closest(".row");
  if (row) act("", () => pick(+row.dataset.event));
});
document.addEventListener("keydown", e => {
  if (e.key !== "ArrowDown" && e.key !== "ArrowUp" || e.defaultPrevented || e.altKey || e.ctrlKey || e.metaKey) return;
  e.preventDefault();
  const next = picked < 0 ? listed[rowOf(anchor.event)]
    : e.key === "ArrowDown" ? listed.find(i => i > picked) : listed.findLast(i => i < picked);
  if (next !== undefined) act("arrows", () => pick(next));
});
list.addEventListener("scroll", () => {
  if (list.scrollTop === placedAt) return;
  const first = Math.floor(list.scrollTop / ROW);
  [anchor, placedAt] = [{ event: listed[first] ?? 0, offset: first * ROW - list.scrollTop }, list.scrollTop];
  drawRows();
});
new ResizeObserver(place).observe(list);
addEventListener("popstate", restore);
filter.addEventListener("input", () => act("typing", applyFilter));
all.addEventListener("change", () => act("", relist));
goto.addEventListener("input", () => { byId("refusal").textContent = ""; });
goto.addEventListener("keydown", e => {
  if (e.key === "Enter") byId("refusal").textContent = goTo(goto.value.trim());
});
byId("zoom-in").addEventListener("click", () => act("", () => { chart.zoom(0.5); relist(); }));
byId("zoom-out").addEventListener("click", () => act("", () => { chart.zoom(2); relist(); }));
byId("zoom-fit").addEventListener("click", () => act("", wholeRun));
document.querySelectorAll(".bar").forEach(resizable);

const hint = byId("detail").firstElementChild;
byId("legend").append(...legendOf(data));
byId("causes")?.append(...data.causes.map(index => eventRow(index)));
restore();
document.querySelector("#causes .picked")?.scrollIntoView({ block: "nearest" });
