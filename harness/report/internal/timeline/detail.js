
// Events as rows, and one event in full. Text from the run reaches the page
// through text nodes only.
const byId = id => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const { events, texts } = data;
const kindOf = index => texts[events[index].k];

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

function eventRow(index, picked) {
  const e = events[index];
  const row = element("div", `row ${kindOf(index)}`,
    element("time", "", clock(e.t)), element("b", "", texts[e.a]), element("span", "", texts[e.s]));
  row.classList.toggle("failed", !!e.f);
  row.classList.toggle("picked", index === picked);
  row.dataset.event = index;
  row.title = texts[e.s];
  return row;
}

function detailOf(index) {
  const e = events[index], p = JSON.parse(texts[e.p]), json = value => JSON.stringify(value, null, 2);
  const facts = [`step ${e.n}`, clock(e.t), texts[e.a], p.reconcile && `reconciling ${p.reconcile.replace(/ (.*\/)?/, "/")}`];
  const title = kindOf(index) === "kube" ? texts[e.s].split(" (")[0] : texts[e.s];
  const parts = [
    element("h2", e.f ? "failed" : "", title.length > 160 ? title.slice(0, 160) + "…" : title),
    element("p", "muted", facts.filter(Boolean).join(" · ")),
  ];
  const section = (heading, ...content) => parts.push(element("h3", "", heading), ...content);
  const block = (heading, text) => text && section(heading, element("pre", "", text));
  block("Detail", p.detail);
  if (p.changes) {
    section("Change", element("table", "", ...p.changes.map(change => element("tr", "",
      ...change.path ? [element("td", "", change.path)] : [],
      element("td", "",
        ..."before" in change ? [element("del", "", json(change.before))] : [],
        ..."after" in change ? [element("ins", "", json(change.after))] : [])))));
  }
  block("URL", p.url);
  if (e.f) block("Reply", json(p.reply)); // it holds the error, and a request can be long
  block("Request", json(p.request));
  block("Reply headers", Object.entries(p.headers ?? {}).map(pair => pair.join(": ")).join("\n"));
  if (!e.f) block("Reply", json(p.reply));
  block("In Azure", json(p.azure));

  const around = (belongs, most) => {
    const all = events.flatMap((other, i) => i === index || belongs(other, kindOf(i)) ? [i] : []), at = all.indexOf(index);
    return all.slice(Math.max(0, at - most), at + most + 1).map(i => eventRow(i, index));
  };
  if (e.r) {
    section("This reconcile", ...around((other, kind) => other.r === e.r && kind !== "reply", 100));
  } else if (ACTS.includes(kindOf(index))) { // a program reports no reconciles
    section(`Before and after, in ${texts[e.a]}`, ...around((other, kind) => other.a === e.a && ACTS.includes(kind), 10));
  }
  return parts;
}

// The kinds of event that a process brings about itself.
const ACTS = ["kube", "arm", "log", "process", "webhook", "refused"];
