
/** Of the charts' text, in pixels. */
const LETTER_WIDTH = 7;

/** What the title of an axis takes, in pixels. */
const TITLE_ROOM = 16;

/** A pair of axes and the marks between them, drawn at the size at which they are shown. */
class Chart {
  #marks = [];
  #outliers = 0;

  /** `titles`, if given, names the axes `across` and `up`. */
  constructor({ label, width, height, across, up, titles }) {
    const [, longest] = extent(up.ticks.map((tick) => tick.text.length));
    const room = titles ? TITLE_ROOM : 0;
    const left = room + 12 + LETTER_WIDTH * Math.max(longest, 3);
    this.box = { left, right: width - 8, top: 10, bottom: height - 24 - room };
    this.across = across;
    this.up = up;
    const viewBox = `0 0 ${width} ${height}`;
    this.node = svg("svg", { width, height, viewBox, role: "img", "aria-label": label });
    this.#drawAxes();
    if (titles) this.#drawTitles(titles);
  }

  x(value) {
    return this.box.left + this.across.share(value) * (this.box.right - this.box.left);
  }

  /** A score beyond the axis stays at its edge, and `beyond` is then 1 above it or -1 below. */
  place(score) {
    const share = this.up.isLog && score <= 0 ? -1 : this.up.share(score) || 0;
    const y = this.box.bottom - Math.min(Math.max(share, 0), 1) * (this.box.bottom - this.box.top);
    return { y, beyond: share > 1 ? 1 : share < 0 ? -1 : 0 };
  }

  #text(x, y, anchor, text) {
    this.node.append(svg("text", { x, y, "text-anchor": anchor }, text));
  }

  #rule(kind, y) {
    this.node.append(svg("path", { class: kind, d: `M${this.box.left} ${y}H${this.box.right}` }));
  }

  #drawAxes() {
    const { left, right, top, bottom } = this.box;
    for (const { value, text } of this.up.ticks) {
      const y = Math.floor(this.place(value).y) + 0.5;
      this.#rule("grid", y);
      this.#text(left - 7, y + 4, "end", text);
    }
    let free = 0;
    for (const { value, text } of this.across.ticks) {
      const half = (text.length * LETTER_WIDTH) / 2;
      const x = Math.floor(this.x(value)) + 0.5;
      const middle = Math.min(x, right + 8 - half);
      if (!(middle - half >= free)) continue;
      free = middle + half + 4;
      this.node.append(svg("path", { class: "grid", d: `M${x} ${top}V${bottom + 3}` }));
      this.#text(middle, bottom + 17, "middle", text);
    }
  }

  #drawTitles({ across, up }) {
    const { left, right, top, bottom } = this.box;
    this.#text((left + right) / 2, bottom + 19 + TITLE_ROOM, "middle", across);
    const transform = `translate(11 ${(top + bottom) / 2}) rotate(-90)`;
    this.node.append(svg("text", { transform, "text-anchor": "middle" }, up));
  }

  /** Joins pairs of a value across and a value up. `kind` is the line's class. */
  drawLine(kind, pairs) {
    const corner = ([across, up]) => `${this.x(across).toFixed(1)} ${this.place(up).y.toFixed(1)}`;
    this.node.append(svg("path", { class: kind, d: `M${pairs.map(corner).join("L")}` }));
  }

  /** The line on which both axes have the same value. */
  drawDiagonal(range) {
    this.drawLine("baseline", range.map((value) => [value, value]));
  }

  /** Its label stands at the "start" or the "end" of the line. */
  drawBaseline(score, anchor = "end") {
    if (score === null || this.place(score).beyond) return;
    const { y } = this.place(score);
    this.#rule("baseline", y);
    const x = anchor === "end" ? this.box.right - 2 : this.box.left + 12;
    this.#text(x, y < 24 ? y + 13 : y - 5, anchor, "baseline");
  }

  /** A dot, or a cross where a trial stopped early, or an arrow for a score beyond the axis. */
  symbol({ x, y, beyond }, radius, isCross) {
    const at = `M${x.toFixed(1)} ${y.toFixed(1)}`;
    if (beyond) {
      this.#outliers += 1;
      return svg("path", { class: "point outlier", d: `${at}m-4 0h8l-4 ${-7 * beyond}z` });
    }
    if (isCross) return svg("path", { class: "cross", d: `${at}m-3-3l6 6m0-6l-6 6` });
    return svg("circle", { class: "point", cx: x.toFixed(1), cy: y.toFixed(1), r: radius });
  }

  get hasOutliers() {
    return this.#outliers > 0;
  }

  /**
   * Takes marks in the ranking's order. Each has its `row`, its `node`, its `points` from left to
   * right, and `describe`, which gives a point's title and pairs for the tip.
   */
  addMarks(marks, links) {
    this.#marks = marks;
    const strength = Math.min(Math.max(3.5 / Math.sqrt(marks.length), 0.22), 0.85);
    this.node.style.setProperty("--strength", strength);
    for (const mark of [...marks].reverse()) this.node.append(mark.node);

    // Copies on top show the lit row, so that nothing else is drawn again.
    const copies = this.node.appendChild(svg("g"));
    this.light = (row) => {
      copies.replaceChildren();
      for (const mark of marks) {
        if (mark.row === row) copies.appendChild(mark.node.cloneNode(true)).classList.add("lit");
      }
    };
    this.node.addEventListener("pointermove", (event) => {
      const { left, top } = this.node.getBoundingClientRect();
      const found = this.#nearest(event.clientX - left, event.clientY - top);
      links.light(found?.mark.row, true);
      if (found) showTip(event, ...found.mark.describe(found.point));
      else hideTip();
    });
    this.node.addEventListener("pointerleave", () => {
      links.light(undefined);
      hideTip();
    });
  }

  /** Lines are too thin to point at, so the nearest within reach counts. */
  #nearest(x, y) {
    let [found, least] = [undefined, 18];
    for (const mark of this.#marks) {
      mark.points.forEach((point, i) => {
        const next = mark.points[i + 1] ?? point;
        const [dx, dy] = [next.x - point.x, next.y - point.y];
        const along = ((x - point.x) * dx + (y - point.y) * dy) / (dx * dx + dy * dy) || 0;
        const part = Math.min(Math.max(along, 0), 1);
        const distance = Math.hypot(point.x + part * dx - x, point.y + part * dy - y);
        if (distance >= least) return;
        [found, least] = [{ mark, point: part > 0.5 ? next : point }, distance];
      });
    }
    return found;
  }
}

/** Lights a row of the ranking wherever it shows. Each view has a `light` method. */
class Links {
  views = new Map();
  #row;

  light(row, reveals = false) {
    if (row === this.#row) return;
    this.#row = row;
    for (const view of this.views.values()) view.light(row, reveals);
  }
}

function settingPairs(run, row) {
  const pairOf = (value, i) => (value === null ? [] : [[run.keys[i], settingText(value)]]);
  return row.settings.flatMap(pairOf);
}

function outlierNote() {
  return html("p", { class: "note" }, "Arrows at the edge are scores beyond the axis.");
}

function outlierSwitch() {
  const box = html("input", { type: "checkbox" });
  return [box, html("label", {}, box, " Fit outliers")];
}

/** Draws now, and again whenever a control or the section's width changes. */
function keepDrawn(section, draw) {
  draw();
  let width = section.clientWidth;
  section.addEventListener("change", draw);
  addEventListener("resize", () => {
    if (section.clientWidth !== width) draw();
    width = section.clientWidth;
  });
}
