
// resizable lets a bar be dragged, or moved with the arrow keys once Tab has
// reached it, to size the pane that follows it.
function resizable(bar) {
  const pane = bar.nextElementSibling;
  const [size, end, position, grow, shrink] = bar.ariaOrientation === "vertical"
    ? ["width", "right", "clientX", "ArrowLeft", "ArrowRight"]
    : ["height", "bottom", "clientY", "ArrowUp", "ArrowDown"];
  const resize = pixels => {
    const share = pixels / bar.parentElement.getBoundingClientRect()[size];
    pane.style.flexBasis = 100 * Math.max(0.1, Math.min(share, 0.85)) + "%";
  };
  bar.addEventListener("mousedown", e => e.preventDefault()); // focus would take the arrow keys from the list
  bar.addEventListener("pointerdown", e => bar.setPointerCapture(e.pointerId));
  bar.addEventListener("pointermove", e => {
    if (bar.hasPointerCapture(e.pointerId)) resize(pane.getBoundingClientRect()[end] - e[position]);
  });
  bar.addEventListener("keydown", e => {
    if (e.key !== grow && e.key !== shrink) return;
    e.preventDefault();
    resize(pane.getBoundingClientRect()[size] + (e.key === grow ? 40 : -40));
  });
}

// legendOf names, section by section, each style that the lanes use. A swatch is
// a small lane, since the height of a mark tells as much as its colour.
function legendOf({ lanes, failure }) {
  const rule = (color, text) => {
    const swatch = element("i", "rule");
    swatch.style.background = `var(--${color})`;
    return element("span", "", swatch, text);
  };
  const rules = element("p", "", ...failure >= 0 ? [rule("red", "the violation")] : [], rule("text", "the picked event"));
  return [...new Set(lanes.map(lane => lane.section))].map(section => {
    const used = new Set(lanes.filter(lane => lane.section === section).flatMap(lane => lane.items.map(item => item.c)));
    const entries = Object.entries(STYLES).filter(([name]) => used.has(name)).map(([, { color, band, legend }]) => {
      const swatch = element("i", ""), [top, bottom] = band.map(part => 100 * part + "%");
      swatch.style.background = `linear-gradient(transparent ${top}, var(--${color}) ${top} ${bottom}, transparent ${bottom})`;
      return element("span", "", swatch, legend);
    });
    return element("p", "", element("b", "", section), ...entries);
  }).concat(rules);
}
