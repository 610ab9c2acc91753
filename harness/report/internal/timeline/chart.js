"use strict";

// How each kind of item is drawn, and what the legend calls it. band is its top and bottom,
// as parts of the lane's height. Red is for failures alone, which are drawn solid and on top.
const WHOLE = [0.12, 0.88], UPPER = [0.06, 0.42], MIDDLE = [0.45, 0.68], LOWER = [0.71, 0.96];
const STYLES = {
  line: { color: "grey", band: WHOLE, legend: "line" },
  fault: { color: "orange", band: WHOLE, width: 4, legend: "fault or crash" },
  reconcile: { color: "blue", band: UPPER, legend: "reconcile" },
  reconcileError: { color: "red", band: UPPER, width: 4, legend: "failed reconcile" },
  log: { color: "grey", band: UPPER, legend: "log line" },
  logError: { color: "red", band: UPPER, width: 4, legend: "logged error" },
  kubeWrite: { color: "green", band: MIDDLE, width: 2, legend: "Kubernetes write" },
  kubeRefused: { color: "red", band: MIDDLE, width: 4, legend: "refused write" },
  armRead: { color: "grey", band: LOWER, legend: "ARM read" },
  armWrite: { color: "purple", band: LOWER, width: 3, legend: "ARM write" },
  armRefused: { color: "red", band: LOWER, width: 4, legend: "ARM error" },
  armThrottled: { color: "red", band: [MIDDLE[0], LOWER[1]], width: 4, legend: "429" },
  hostRefused: { color: "red", band: WHOLE, width: 2, legend: "host refused" },
  unready: { color: "amber", band: WHOLE, legend: "not ready, or stopping" },
  down: { color: "orange", band: WHOLE, legend: "down" },
  operation: { color: "blue", band: WHOLE, legend: "create or change" },
  deleting: { color: "purple", band: WHOLE, legend: "delete" },
  failed: { color: "red", band: WHOLE, width: 4, legend: "failed" },
  changing: { color: "amber", band: WHOLE, legend: "changing" },
  running: { color: "green", band: WHOLE, legend: "running" },
  stopped: { color: "grey", band: WHOLE, legend: "not running" },
  instanceDeleting: { color: "purple", band: WHOLE, legend: "deleting" },
  instanceFailed: { color: "red", band: WHOLE, width: 4, legend: "failed" },
  level: { color: "blue", band: WHOLE, legend: "requests left" },
  empty: { color: "red", band: [0.7, 0.9], legend: "none left" },
};
const isFailure = item => STYLES[item.c].color === "red";

function clock(seconds, digits = 3) {
  const scale = 10 ** digits, ticks = Math.floor(seconds * scale + 1e-6);
  const rest = (ticks % (60 * scale) / scale).toFixed(digits);
  return Math.floor(ticks / (60 * scale)) + ":" + rest.padStart(digits ? digits + 3 : 2, "0");
}

// Chart draws the lanes on a canvas the size of its box, however many lanes there are.
class Chart {
  static AXIS = 22;
  static HEADING = 18;
  static TICKS = [0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 1800, 3600, 21600, 86400];

  // page is told of clicks and of changes of view by the mouse, and describes events.
  constructor(box, data, page) {
    Object.assign(this, { box, data, page, canvas: box.querySelector("canvas"), picked: -1, rows: [] });
    this.end = Math.max(data.end, 0.01) * 1.015;
    [this.from, this.to] = [0, this.end];
    new ResizeObserver(() => this.redraw()).observe(box);
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.redraw());
    box.addEventListener("scroll", () => this.redraw());
    this.listen(this.canvas);
  }

  get left() { return Math.min(260, this.box.clientWidth / 3); }
  get span() { return this.box.clientWidth - this.left; }
  timeAt(x) { return this.from + (x - this.left) / this.span * (this.to - this.from); }

  listen(canvas) {
    let drag = null;
    canvas.addEventListener("pointerdown", e => {
      drag = { x: e.offsetX, from: this.from, moved: false };
      canvas.setPointerCapture(e.pointerId);
    });
    canvas.addEventListener("pointermove", e => {
      if (drag && (drag.moved ||= Math.abs(e.offsetX - drag.x) > 3)) {
        const width = this.to - this.from;
        this.view(drag.from - (e.offsetX - drag.x) / this.span * width, width);
        this.page.moved();
        return;
      }
      const item = this.itemAt(e.offsetX, e.offsetY);
      canvas.style.cursor = item ? "pointer" : "grab";
      canvas.title = item ? this.page.describe(item.e) : this.rowAt(e.offsetY)?.lane?.name ?? "";
    });
    canvas.addEventListener("pointercancel", () => { drag = null; });
    canvas.addEventListener("pointerup", e => {
      const item = drag && !drag.moved && this.itemAt(e.offsetX, e.offsetY);
      drag = null;
      if (item) this.page.pick(item.e);
    });
    canvas.addEventListener("dblclick", e => {
      this.zoom(0.25, this.timeAt(e.offsetX));
      this.page.moved();
    });
    canvas.addEventListener("wheel", e => {
      const width = this.to - this.from;
      if (e.ctrlKey || e.metaKey) this.zoom(Math.exp(Math.max(-50, Math.min(50, e.deltaY)) / 100), this.timeAt(e.offsetX));
      else if (Math.abs(e.deltaX) > Math.abs(e.deltaY)) this.view(this.from + e.deltaX / this.span * width, width);
      else return;
      this.page.moved();
      e.preventDefault();
    }, { passive: false });
  }

  // zoom keeps the time `at` where it is: by default the picked event, or else the middle.
  zoom(factor, at) {
    const picked = this.data.events[this.picked]?.t;
    at ??= picked >= this.from && picked <= this.to ? picked : (this.from + this.to) / 2;
    factor = Math.max(factor, 0.005 / (this.to - this.from));
    this.view(at - (at - this.from) * factor, (this.to - this.from) * factor);
  }

  view(from, width) {
    width = Math.min(width, this.end);
    this.from = Math.max(0, Math.min(from, this.end - width));
    this.to = this.from + width;
    this.redraw();
  }

  // pick marks an event, and reports whether the view had to move to show it.
  pick(index) {
    this.picked = index;
    const at = this.data.events[index]?.t, width = this.to - this.from, outside = at < this.from || at > this.to;
    if (outside) this.view(at - width / 2, width);
    this.redraw();
    return outside;
  }

  // filter keeps the lanes that are named, whole, and elsewhere the items whose events match.
  filter(isNamed, matches) {
    this.rows = [];
    let top = Chart.AXIS, section = "";
    const add = row => { this.rows.push({ ...row, top }); top += row.height; };
    for (const lane of this.data.lanes) {
      const whole = lane.section === "Script" || isNamed(lane.name);
      const items = whole ? lane.items : lane.items.filter(item => matches[item.e]);
      if (items.length === 0) continue;
      if (lane.section !== section && lane.section !== "Script") add({ heading: section = lane.section, height: Chart.HEADING });
      add({ lane, items: lane.capacity ? lane.items : items, height: lane.section === "Processes" ? 24 : lane.capacity ? 22 : 17 });
    }
    this.height = top;
    this.redraw();
  }

  rowAt(y) {
    const at = y + this.box.scrollTop;
    return y < Chart.AXIS ? undefined : this.rows.find(row => at >= row.top && at < row.top + row.height);
  }

  itemAt(x, y) {
    const row = this.rowAt(y), at = this.timeAt(x), pixel = (this.to - this.from) / this.span;
    if (!row?.items || x < this.left) return null;
    const part = (y + this.box.scrollTop - row.top) / row.height;
    let best = null, nearest = 6;
    for (const item of row.items) {
      const [top, bottom] = STYLES[item.c].band;
      const distance = Math.max(item.t - at, at - (item.u ?? item.t), 0) / pixel + Math.max(top - part, part - bottom, 0) * row.height;
      const covered = best && distance >= nearest - 1 && isFailure(best) && !isFailure(item);
      if (distance <= nearest && !covered) [best, nearest] = [item, distance];
    }
    return best;
  }

  redraw() {
    this.frame ||= requestAnimationFrame(() => { this.frame = 0; this.draw(); });
  }

  draw() {
    const { canvas, box, left } = this, width = box.clientWidth, height = box.clientHeight, scrolled = box.scrollTop;
    Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
    Object.assign(canvas.style, { width: width + "px", height: height + "px" });
    canvas.nextElementSibling.style.height = Math.max(0, this.height - height) + "px";
    const g = this.g = canvas.getContext("2d"), theme = getComputedStyle(document.body), colors = {};
    const scale = this.span / (this.to - this.from);
    this.color = name => colors[name] ??= theme.getPropertyValue("--" + name);
    this.x = time => left + (time - this.from) * scale;
    g.scale(devicePixelRatio, devicePixelRatio);
    g.font = "11px " + theme.fontFamily;
    g.textBaseline = "middle";

    const tick = Chart.TICKS.find(step => step * scale >= 80) ?? Chart.TICKS.at(-1), ticks = [];
    for (let n = Math.ceil(this.from / tick); n * tick <= this.to; n++) ticks.push(n * tick);
    for (const at of ticks) this.fill("rule", this.x(at), 0, 1, height, 0.6);

    for (const row of this.rows) {
      const top = row.top - scrolled;
      if (top + row.height < 0 || top > height) continue;
      if (row.heading) {
        this.fill("panel", 0, top, width, row.height);
        this.write("muted", row.heading.toUpperCase(), 12, top + row.height / 2, left);
        continue;
      }
      this.fill("rule", 0, top + row.height - 1, width, 1, 0.4);
      this.write("text", row.lane.name, 12, top + row.height / 2, left - 18);
      g.save();
      g.beginPath();
      g.rect(left, top, width, row.height);
      g.clip();
      if (row.lane.capacity) this.drawLevels(row, top);
      else for (const failures of [false, true]) this.drawItems(row, top, failures);
      g.restore();
    }

    this.fill("back", 0, 0, width, Chart.AXIS);
    this.fill("rule", 0, Chart.AXIS - 1, width, 1);
    for (const at of ticks.filter(at => this.x(at) < width - 30)) this.write("muted", clock(at, tick < 1 ? 3 : 0), this.x(at) + 3, Chart.AXIS / 2, 80);
    const rule = (index, color, thickness, alpha) => {
      const x = this.x(this.data.events[index]?.t);
      if (x >= left) this.fill(color, x - thickness / 2, Chart.AXIS, thickness, height, alpha);
    };
    const faults = this.rows.find(row => row.lane?.name === "faults")?.items ?? [];
    if (faults.length <= 50) faults.forEach(item => rule(item.e, "orange", 1, 0.5));
    rule(this.data.failure, "red", 2, 1);
    rule(this.picked, "text", 1, 0.8);
  }

  drawItems(row, top, failures) {
    const drawnTo = {}, left = this.left, right = this.box.clientWidth; // many items share a pixel: draw the first
    for (const item of row.items) {
      if (item.t > this.to) break;
      if ((item.u ?? item.t) < this.from || isFailure(item) !== failures) continue;
      const style = STYLES[item.c], start = Math.max(Math.round(this.x(item.t)), left - 2);
      const end = Math.max(Math.min(Math.round(this.x(item.u ?? item.t)), right), start + (style.width ?? 1));
      if (end <= drawnTo[item.c]) continue;
      drawnTo[item.c] = end;
      const y = top + style.band[0] * row.height, height = (style.band[1] - style.band[0]) * row.height, wide = end - start > 8;
      this.fill(style.color, start, y, end - start, height, wide && !failures ? 0.25 : 1);
      if (wide) this.fill(style.color, start, y, 2, height);
      if (item.l && end - start > 28) this.write(failures ? "back" : "text", item.l, start + 5, y + height / 2 + 0.5, end - start - 8);
    }
  }

  // A level is known only when a reply tells it, and is held until the next.
  drawLevels(row, top) {
    const { capacity } = row.lane, floor = top + row.height - 2, right = this.box.clientWidth;
    let lowest = capacity, drawnTo = -Infinity;
    row.items.forEach((item, i) => {
      const level = item.v ?? 0, start = Math.max(Math.round(this.x(item.t)), 0);
      const end = Math.min(Math.round(this.x(row.items[i + 1]?.t ?? this.data.end)), right);
      lowest = Math.min(lowest, level);
      if (end < start || end <= drawnTo && level > 0) return;
      drawnTo = end;
      const height = level / capacity * (row.height - 5);
      this.fill("blue", start, floor - height, end - start, height, 0.18);
      this.fill(level ? "blue" : "red", start, floor - height - 1, Math.max(end - start, 1), level ? 1 : 3);
    });
    this.write("muted", `lowest ${lowest} of ${capacity}`, this.left + 5, floor - 7, 200);
  }

  fill(color, x, y, width, height, alpha = 1) {
    Object.assign(this.g, { fillStyle: this.color(color), globalAlpha: alpha });
    this.g.fillRect(x, y, width, height);
  }

  write(color, text, x, y, room) {
    const width = this.g.measureText(text).width;
    if (width > room) text = text.slice(0, Math.max(0, Math.floor(text.length * room / width) - 2)) + "…";
    Object.assign(this.g, { fillStyle: this.color(color), globalAlpha: 1 });
    this.g.fillText(text, x, y);
  }
}
