
// match returns, for each event, whether it holds every word of the filter, and
// the first word that no event holds.
//
// A word may be anywhere in an event, bodies included. But one that is the name
// of an object finds only that object and its reconciles: machinepool/a finds
// neither azuremachinepool/a nor machinepool/a-2.
function match({ events, texts }, words) {
  const matches = new Uint8Array(events.length).fill(1);
  const search = (pattern, fields) => {
    const known = [], has = text => known[text] ??= pattern.test(texts[text]);
    return events.map(e => fields.some(field => has(e[field])));
  };
  let absent;
  for (const word of words) {
    const literal = word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
    let found = word.includes("/") ? search(new RegExp(`(?<![\\w-])${literal}(?!\\.?[\\w-])`, "i"), ["s", "o"]) : [];
    if (!found.includes(true)) found = search(new RegExp(literal, "i"), ["s", "o", "a", "k", "p"]);
    if (!found.includes(true)) absent ??= word;
    found.forEach((holds, i) => { matches[i] &&= holds; });
  }
  return { matches, absent };
}

// wordsOf drops the punctuation that comes along when a name is copied from a sentence.
function wordsOf(filter) {
  return filter.toLowerCase().split(/\s+/).map(word => word.replace(/^["'(]+|["'),;:.]+$/g, "")).filter(Boolean);
}

// parseTime reads 3:20.5, 1:03:20 or 3m20s as seconds, and anything else as NaN.
function parseTime(text) {
  if (/^\d+(:\d+){1,2}(\.\d+)?$/.test(text)) return text.split(":").reduce((sum, part) => sum * 60 + +part, 0);
  if (!/^(\d+(\.\d+)?(ms|[hms]))+$/.test(text)) return NaN;
  const units = { h: 3600, m: 60, s: 1, ms: 0.001 };
  return [...text.matchAll(/([\d.]+)(ms|[hms])/g)].reduce((sum, [, count, unit]) => sum + count * units[unit], 0);
}
