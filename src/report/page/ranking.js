
/** A number, text, or null for a cell that is empty or NaN. */
function valueIn(cell) {
  const number = cell.getAttribute("data-value");
  if (number !== null) return number === "" ? null : Number(number);
  return cell.textContent || null;
}

/** Ties keep the ranking's order, and rows without a value go last either way. */
function sortRows(body, rows, column, sign) {
  const entries = rows.map((row) => ({ row, value: valueIn(row.cells[column]) }));
  entries.sort(({ value: a }, { value: b }) =>
    a === null || b === null ? (a === null) - (b === null) : sign * compareValues(a, b),
  );
  // Taking rows out one at a time would restyle all that follow, each time.
  body.replaceChildren();
  for (const { row } of entries) body.append(row);
}

function setUpRanking(links) {
  const table = document.querySelector("#ranking table");
  const [body, pane] = [table.tBodies[0], table.parentElement];
  const rows = [...body.rows];
  const places = new Map(rows.map((row, place) => [row, place]));

  table.tHead.addEventListener("click", (event) => {
    const heading = event.target.closest("th");
    if (!heading) return;
    const before = heading.getAttribute("aria-sort");
    const descends = before ? before === "ascending" : heading.classList.contains("higher");
    table.querySelector("[aria-sort]").removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", descends ? "descending" : "ascending");
    sortRows(body, rows, heading.cellIndex, descends ? -1 : 1);
    pane.scrollTop = 0;
  });
  body.addEventListener("pointerover", (event) => {
    links.light(places.get(event.target.closest("tr")));
  });
  body.addEventListener("pointerleave", () => links.light(undefined));

  let lit;
  const light = (place, reveals) => {
    lit?.classList.remove("lit");
    lit = rows[place];
    lit?.classList.add("lit");
    if (!reveals || !lit?.offsetHeight) return;
    // Not scrollIntoView, which would move the page under the pointer too.
    const least = lit.offsetTop + lit.offsetHeight - pane.clientHeight;
    const most = lit.offsetTop - table.tHead.offsetHeight;
    pane.scrollTop = Math.min(Math.max(pane.scrollTop, least), most);
  };
  links.views.set(table, { light });
}
